<clickhouse>
  <profiles>
    <default/>
    <!-- The engine's own endless query holds this one session, so nobody else gets in without a password. -->
    <listener><max_sessions_for_user>1</max_sessions_for_user></listener>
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
    <default>
      <password/>
      <profile>listener</profile>
      <grants>
        <query>GRANT SYSTEM LISTEN ON *.*</query>
        <query>GRANT SELECT ON system.numbers</query>
      </grants>
    </default>
    <adloom>
      <password>$OWNER</password>
      <profile>default</profile>
    </adloom>
    <analyst>
      <password>$ANALYST</password>
      <profile>analyst</profile>
      <grants><query>GRANT SELECT ON adloom.*</query></grants>
    </analyst>
  </users>
</clickhouse>
