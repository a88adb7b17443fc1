-- Who sends what? The same figures as `proftool comm`.
WITH traffic AS (
    SELECT rank AS from_rank, peer AS to_rank, 1 AS messages, bytes
    FROM messages
    WHERE direction = 'send' AND rank IS NOT NULL AND peer IS NOT NULL
    UNION ALL
    SELECT from_rank, to_rank, messages, bytes FROM transfers
)
SELECT from_rank, to_rank, sum(messages) AS messages, sum(bytes) AS bytes
FROM traffic
GROUP BY from_rank, to_rank
ORDER BY from_rank, to_rank;
