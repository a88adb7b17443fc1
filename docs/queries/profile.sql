-- Where does the time go? The same figures as `proftool profile`.
SELECT
    name,
    count(*) AS calls,
    sum(CASE WHEN is_recursive THEN 0 ELSE duration_ns END) AS inclusive_ns,
    sum(exclusive_ns) AS exclusive_ns
FROM spans
GROUP BY name
ORDER BY 4 DESC, name;
