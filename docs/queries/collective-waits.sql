-- How long does each rank wait in collectives, and how much waiting does it cause there?
-- `collective_ns` is that of `proftool waits` where the ranks' clocks agree.
WITH parts AS (
    -- The n-th collective of one kind in one group is the same on every member, unless keys say otherwise.
    SELECT
        c.rank, c.location, c.span, c.group_id, c.kind, c.root, c.arrival_ns,
        s.start_ns,
        s.start_ns + s.duration_ns AS end_ns,
        coalesce(
            CASE WHEN c.kind <> 'send_receive' THEN c.instance_key END,
            row_number() OVER (PARTITION BY c.group_id, c.kind, c.rank ORDER BY c.arrival_ns, c.location, c.id)
        ) AS instance
    FROM collectives c
    JOIN spans s ON s.location = c.location AND s.id = c.span
    WHERE c.group_id NOT IN (SELECT group_id FROM groups WHERE is_team)
),
series AS (
    SELECT group_id, kind, count(DISTINCT rank) AS members FROM parts GROUP BY group_id, kind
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
        whole AS (PARTITION BY group_id, kind, instance),
        lower_ranks AS (PARTITION BY group_id, kind, instance ORDER BY rank)
),
needs AS (
    -- Whose arrival each member needs.
    SELECT
        i.*,
        CASE
            WHEN i.kind IN ('barrier', 'all_gather', 'all_to_all', 'all_reduce', 'reduce_scatter') THEN 'last'
            WHEN i.kind IN ('broadcast', 'scatter') AND root_rank IS NOT NULL THEN 'root'
            WHEN i.kind IN ('gather', 'reduce') AND root_rank IS NOT NULL
                THEN CASE WHEN rank = root_rank THEN 'last' END
            WHEN i.kind = 'scan' THEN 'lower'
            WHEN last_ns <= end_ns THEN 'last'
        END AS need
    FROM instances i
    JOIN series s ON s.group_id = i.group_id AND s.kind = i.kind AND s.members = i.present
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
