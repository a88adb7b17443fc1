-- Have all shards arrived? An engine reads whatever files it finds, so ask this first.
SELECT
    count(*) AS finished,
    max(shards) AS expected,
    count(DISTINCT shard) = max(shards) AND count(*) = min(shards) AS is_complete
FROM shards;
