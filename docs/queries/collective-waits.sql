-- How long does each rank wait in collectives, and how much waiting does it cause there?
-- `collective_ns` is that of `proftool waits` where the ranks' clocks agree.
WITH calls_in_collectives AS (
    SELECT
        c.rank, c.location, c.id, c.span, c.group_id, c.kind, c.root, c.arrival_ns,
        CASE WHEN c.kind <> 'send_receive' THEN c.instance_key END AS instance_key,
        s.start_ns,
        s.start_ns + s.duration_ns AS end_ns
    FROM collectives c
    JOIN spans s ON s.location = c.location AND s.id = c.span
    WHERE c.rank IS NOT NULL AND c.group_id NOT IN (SELECT group_id FROM groups WHERE is_team)
),
series AS (
    -- The collectives of one kind in one group.
    SELECT group_id, kind, count(*) AS members, min(calls) = max(calls) AS is_even
    FROM (SELECT group_id, kind, count(*) AS calls FROM calls_in_collectives GROUP BY group_id, kind, rank) t
    GROUP BY group_id, kind
),
step_spans AS (
    -- Where steps overlap, the time belongs to the earlier one.
    SELECT rank, step, greatest(start_ns, max(end_ns) OVER earlier) AS start_ns, end_ns
    FROM steps
    WINDOW earlier AS (PARTITION BY rank ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
parts AS (
    -- Without a key, the n-th of a series is the same on every member. Captures of uneven length are
    -- counted anew in each step.
    SELECT
        c.*,
        s.members,
        CASE WHEN c.instance_key IS NULL THEN p.step END AS step,
        coalesce(
            c.instance_key,
            row_number() OVER (PARTITION BY c.group_id, c.kind, c.rank, p.step ORDER BY c.arrival_ns, c.location, c.id)
        ) AS instance
    FROM calls_in_collectives c
    JOIN series s ON s.group_id = c.group_id AND s.kind = c.kind AND (s.is_even OR c.kind <> 'send_receive')
    LEFT JOIN step_spans p
        ON p.rank = c.rank AND NOT s.is_even AND p.start_ns <= c.start_ns AND c.start_ns < p.end_ns
    LEFT JOIN (SELECT DISTINCT rank FROM steps) stepped ON stepped.rank = c.rank
    WHERE s.is_even OR c.instance_key IS NOT NULL OR p.step IS NOT NULL OR stepped.rank IS NULL
),
instances AS (
    SELECT
        *,
        count(*) OVER whole AS present,
        max(arrival_ns) OVER whole AS last_ns,
        max_by(rank, arrival_ns) OVER whole AS last_rank,
        max(CASE WHEN rank = root THEN arrival_ns END) OVER whole AS root_ns,
        max(CASE WHEN rank = root THEN rank END) OVER whole AS root_rank,
        max(arrival_ns) OVER lower_ranks AS lower_ns,
        max_by(rank, arrival_ns) OVER lower_ranks AS lower_rank
    FROM parts
    WINDOW
        whole AS (PARTITION BY group_id, kind, step, instance),
        lower_ranks AS (PARTITION BY group_id, kind, step, instance ORDER BY rank)
),
needs AS (
    -- Whose arrival each member needs.
    SELECT
        *,
        CASE
            WHEN kind IN ('barrier', 'all_gather', 'all_to_all', 'all_reduce', 'reduce_scatter') THEN 'last'
            WHEN kind IN ('broadcast', 'scatter') AND root_rank IS NOT NULL THEN 'root'
            WHEN kind IN ('gather', 'reduce') AND root_rank IS NOT NULL
                THEN CASE WHEN rank = root_rank THEN 'last' END
            WHEN kind = 'scan' THEN 'lower'
            WHEN last_ns <= end_ns THEN 'last'
        END AS need
    FROM instances
    WHERE present = members
),
waits AS (
    SELECT
        rank, location, span,
        CASE need WHEN 'last' THEN last_rank WHEN 'root' THEN root_rank ELSE lower_rank END AS late_rank,
        least(end_ns, CASE need WHEN 'last' THEN last_ns WHEN 'root' THEN root_ns ELSE lower_ns END)
            - start_ns AS wait_ns
    FROM needs
    WHERE need IS NOT NULL
),
calls AS (
    -- A call that completes several collectives waits once, for the latest.
    SELECT rank, max_by(late_rank, wait_ns) AS late_rank, max(wait_ns) AS wait_ns
    FROM waits
    WHERE wait_ns > 0
    GROUP BY rank, location, span
),
accounts AS (
    SELECT rank, wait_ns AS collective_ns, 0 AS caused_ns FROM calls
    UNION ALL
    SELECT late_rank, 0, wait_ns FROM calls
    UNION ALL
    SELECT DISTINCT rank, 0, 0 FROM locations WHERE rank IS NOT NULL
)
SELECT rank, sum(collective_ns) AS collective_ns, sum(caused_ns) AS caused_ns
FROM accounts
GROUP BY rank
ORDER BY rank;
