<!-- A ClickHouse server's user for analysts: it reads Adloom's database, within limits, and nothing else. -->
<clickhouse>
  <profiles>
    <analyst>
      <readonly>2</readonly>
      <max_execution_time>60</max_execution_time>
      <max_memory_usage>4000000000</max_memory_usage>
      <constraints>
        <max_execution_time><min>0.001</min><max>600</max></max_execution_time>
        <max_memory_usage><min>1</min><max>4000000000</max></max_memory_usage>
      </constraints>
    </analyst>
  </profiles>
  <users>
    <analyst>
      <password from_env="ANALYST_PASSWORD"/>
      <profile>analyst</profile>
      <grants><query>GRANT SELECT ON adloom.*</query></grants>
    </analyst>
  </users>
</clickhouse>
