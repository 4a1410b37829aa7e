package system

// AuditViews answer an auditor's usual questions from the audit table.
func AuditViews() []Table {
	const (
		who     = "seq BIGINT, event_time TIMESTAMP, "
		changes = " FROM audit LATERAL VIEW explode(changes) AS c WHERE action_name <> 'retireEvents' AND "
	)
	return []Table{{
		Schema: "access", Name: "query_history", Comment: "Every SQL statement, without its literals",
		Columns: who + "start_time TIMESTAMP, principal STRING, action_name STRING, statement STRING, objects ARRAY<STRING>, " +
			"status_code INT, error_message STRING, row_count BIGINT, purpose STRING",
		View: `SELECT seq, event_time, start_time, user_identity.email AS principal, action_name, statement, objects,
			response.status_code, response.error_message, CAST(request_params['rows'] AS BIGINT) AS row_count, request_params['purpose'] AS purpose
			FROM audit WHERE service_name = 'sql'`,
	}, {
		Schema: "access", Name: "denials", Comment: "Every refusal, failed sign-ins included",
		Columns: who + "principal STRING, action_name STRING, objects ARRAY<STRING>, " +
			"statement STRING, reason STRING, source_ip_address STRING, attempts BIGINT",
		View: `SELECT seq, event_time, user_identity.email AS principal, action_name, objects, statement, response.error_message AS reason,
			source_ip_address, coalesce(CAST(request_params['count'] AS BIGINT), 1) AS attempts FROM audit WHERE decision = 'deny'`,
	}, {
		Schema: "access", Name: "personal_data_reads", Comment: "Each use of a column tagged as personal, by a statement that was allowed",
		Columns: who + "principal STRING, column_name STRING, masked BOOLEAN, " +
			"row_count BIGINT, status_code INT, purpose STRING, statement STRING",
		View: `SELECT seq, event_time, user_identity.email AS principal, c AS column_name,
			contains(',' || coalesce(request_params['masks'], ''), ',' || c || '=') AS masked,
			CAST(request_params['rows'] AS BIGINT) AS row_count, response.status_code, request_params['purpose'] AS purpose, statement
			FROM audit LATERAL VIEW explode(split(request_params['pii_columns'], ',')) AS c WHERE decision = 'allow'`,
	}, {
		Schema: "access", Name: "grant_history", Comment: "Every grant, denial, revocation and change of owner",
		Columns: who + "changed_by STRING, change STRING, privilege STRING, object_name STRING, principal STRING, until TIMESTAMP, " +
			"object_id STRING, principal_id STRING",
		View: `SELECT seq, event_time, user_identity.email AS changed_by,
			CASE WHEN NOT c.removed THEN upper(c.relation) WHEN c.relation = 'deny' THEN 'REVOKE DENY' ELSE 'REVOKE' END AS change,
			c.detail AS privilege, c.object AS object_name, c.subject AS principal, CAST(c.until AS TIMESTAMP) AS until,
			c.object_id, c.subject_id AS principal_id` + changes + "c.relation IN ('grant', 'deny', 'owner')",
	}, {
		Schema: "access", Name: "membership_history", Comment: "Every change to a principal or to a group's members",
		Columns: who + "changed_by STRING, change STRING, principal STRING, group_name STRING, principal_id STRING, group_id STRING",
		View: `SELECT seq, event_time, user_identity.email AS changed_by,
			CASE c.relation WHEN 'member' THEN if(c.removed, 'REMOVE', 'ADD') WHEN 'active' THEN if(c.removed, 'DEACTIVATE', 'ACTIVATE')
				ELSE if(c.removed, 'DELETE', 'NAME') END AS change,
			c.subject AS principal, c.object AS group_name, c.subject_id AS principal_id, c.object_id AS group_id` +
			changes + "c.relation IN ('member', 'active', 'principal')",
	}, {
		Schema: "access", Name: "grant_usage", Comment: "Each grant in force, and when it last allowed something",
		Columns: "principal STRING, privilege STRING, object_type STRING, object_name STRING, granted_at TIMESTAMP, last_used TIMESTAMP",
		View: `SELECT g.principal, g.privilege, g.object_type, g.object_name, h.granted_at, u.last_used FROM grants g
			LEFT JOIN (SELECT principal_id, object_id, privilege, max(event_time) AS granted_at FROM grant_history WHERE change = 'GRANT' GROUP BY 1, 2, 3) h
				ON h.principal_id = g.principal_id AND h.object_id = g.object_id AND h.privilege = g.privilege
			LEFT JOIN (SELECT used, max(event_time) AS last_used FROM audit LATERAL VIEW explode(split(request_params['grants_used'], ',')) AS used
				WHERE decision = 'allow' GROUP BY used) u ON u.used = g.principal_id || ':' || g.object_id || ':' || g.privilege`,
	}, {
		Schema: "access", Name: "unused_grants", Comment: "Grants that have allowed nothing in the last 90 days",
		Columns: "principal STRING, privilege STRING, object_type STRING, object_name STRING, granted_at TIMESTAMP, last_used TIMESTAMP",
		// The log does not record the use of the privileges that are left out.
		View: `SELECT * FROM grant_usage WHERE privilege NOT IN ('BROWSE', 'READ METADATA')
			AND (last_used IS NULL OR last_used < current_timestamp() - INTERVAL 90 DAYS)`,
	}}
}
