<clickhouse>
  <users_config>$USERS</users_config>
  <mark_cache_size>268435456</mark_cache_size>
  <background_pool_size>4</background_pool_size>
  <background_merges_mutations_concurrency_ratio>8</background_merges_mutations_concurrency_ratio>
  <background_schedule_pool_size>8</background_schedule_pool_size>
  <!-- It would otherwise wake twenty times a second, also when idle. -->
  <memory_worker_period_ms>500</memory_worker_period_ms>
  <!-- So that the files from before an erasure are soon gone. -->
  <merge_tree>
    <old_parts_lifetime>5</old_parts_lifetime>
    <cleanup_delay_period>5</cleanup_delay_period>
    <cleanup_delay_period_random_add>2</cleanup_delay_period_random_add>
    <max_cleanup_delay_period>10</max_cleanup_delay_period>
  </merge_tree>
</clickhouse>
