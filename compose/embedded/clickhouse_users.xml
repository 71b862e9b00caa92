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
        <!-- These name files, which this engine does not confine to a folder. -->
        <format_schema><const/></format_schema>
        <format_schema_source><const/></format_schema_source>
        <output_format_schema><const/></output_format_schema>
        <format_template_resultset><const/></format_template_resultset>
        <format_template_row><const/></format_template_row>
        <input_format_record_errors_file_path><const/></input_format_record_errors_file_path>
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
      <password_sha256_hex>$OWNER</password_sha256_hex>
      <profile>default</profile>
    </adloom>
    <analyst>
      <password>$ANALYST</password>
      <profile>analyst</profile>
      <grants><query>GRANT SELECT ON adloom.*</query></grants>
    </analyst>
  </users>
</clickhouse>
