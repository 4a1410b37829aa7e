version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, revive, unconvert]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules:
        - name: package-comments
        - name: exported
        - name: indent-error-flow
        - name: var-naming
    depguard:
      # Imports point one way: a layer may use itself and the layers listed before it.
      # Only the front ends, which are in no layer, may use everything.
      rules:
        1-base:
          list-mode: lax
          deny: &higher [{pkg: github.com/govd/govd, desc: it is in a higher layer; see docs/architecture.md}]
          files:
            ["${base-path}/internal/fault/**", "${base-path}/internal/personal/**", "${base-path}/internal/version/**",
             "${base-path}/internal/storage/**", "${base-path}/internal/metastore/**", "${base-path}/internal/keys/**",
             "${base-path}/internal/history/**", "${base-path}/internal/identity/**", "${base-path}/internal/footer/**", "${base-path}/internal/splice/**",
             "${base-path}/internal/backup/**", "${base-path}/internal/checksum/**", "${base-path}/internal/detect/**",
             "${base-path}/internal/charset/**", "${base-path}/internal/workbook/**",
             "${base-path}/internal/sql/**", "!$test", "!**/sqltest/**", "!**/metastoretest/**", "!**/s3test/**"]
          allow:
            [github.com/govd/govd/internal/fault, github.com/govd/govd/internal/personal,
             github.com/govd/govd/internal/version, github.com/govd/govd/internal/storage,
             github.com/govd/govd/internal/metastore, github.com/govd/govd/internal/keys,
             github.com/govd/govd/internal/history, github.com/govd/govd/internal/identity,
             github.com/govd/govd/internal/backup, github.com/govd/govd/internal/checksum, github.com/govd/govd/internal/detect,
             github.com/govd/govd/internal/charset, github.com/govd/govd/internal/workbook,
             github.com/govd/govd/internal/footer, github.com/govd/govd/internal/splice, github.com/govd/govd/internal/sql]
        2-facts:
          list-mode: lax
          deny: *higher
          files:
            ["${base-path}/lakehouse/**", "${base-path}/acl/**", "${base-path}/scim/**",
             "${base-path}/internal/catalog/**", "${base-path}/internal/location/**", "${base-path}/internal/tokens/**",
             "${base-path}/internal/engine/**", "!$test"]
          allow:
            [github.com/govd/govd/internal/fault, github.com/govd/govd/internal/personal,
             github.com/govd/govd/internal/version, github.com/govd/govd/internal/storage,
             github.com/govd/govd/internal/metastore, github.com/govd/govd/internal/keys,
             github.com/govd/govd/internal/history, github.com/govd/govd/internal/identity,
             github.com/govd/govd/internal/backup, github.com/govd/govd/internal/checksum, github.com/govd/govd/internal/detect,
             github.com/govd/govd/internal/charset, github.com/govd/govd/internal/workbook,
             github.com/govd/govd/internal/footer, github.com/govd/govd/internal/splice, github.com/govd/govd/internal/sql, github.com/govd/govd/lakehouse,
             github.com/govd/govd/acl, github.com/govd/govd/scim, github.com/govd/govd/internal/catalog,
             github.com/govd/govd/internal/location, github.com/govd/govd/internal/tokens,
             github.com/govd/govd/internal/engine]
        3-readers:
          list-mode: lax
          deny: *higher
          files:
            ["${base-path}/cdf/**", "${base-path}/policy/**", "${base-path}/policies/**", "${base-path}/pii/**",
             "${base-path}/internal/cells/**", "${base-path}/internal/mention/**", "${base-path}/internal/ingest/**",
             "${base-path}/internal/securable/**", "!$test"]
          allow:
            [github.com/govd/govd/internal/fault, github.com/govd/govd/internal/personal,
             github.com/govd/govd/internal/version, github.com/govd/govd/internal/storage,
             github.com/govd/govd/internal/metastore, github.com/govd/govd/internal/keys,
             github.com/govd/govd/internal/history, github.com/govd/govd/internal/identity,
             github.com/govd/govd/internal/backup, github.com/govd/govd/internal/checksum, github.com/govd/govd/internal/detect,
             github.com/govd/govd/internal/charset, github.com/govd/govd/internal/workbook,
             github.com/govd/govd/internal/footer, github.com/govd/govd/internal/splice, github.com/govd/govd/internal/sql, github.com/govd/govd/lakehouse,
             github.com/govd/govd/acl, github.com/govd/govd/scim, github.com/govd/govd/internal/catalog,
             github.com/govd/govd/internal/location, github.com/govd/govd/internal/tokens,
             github.com/govd/govd/internal/engine, github.com/govd/govd/cdf, github.com/govd/govd/policy,
             github.com/govd/govd/policies, github.com/govd/govd/pii, github.com/govd/govd/internal/cells,
             github.com/govd/govd/internal/mention, github.com/govd/govd/internal/ingest,
             github.com/govd/govd/internal/securable]
        4-guards:
          list-mode: lax
          deny: *higher
          files:
            ["${base-path}/audit/**", "${base-path}/dynamicviews/**", "${base-path}/internal/tables/**",
             "${base-path}/internal/subjects/**", "${base-path}/internal/pastaccess/**", "!$test"]
          allow:
            [github.com/govd/govd/internal/fault, github.com/govd/govd/internal/personal,
             github.com/govd/govd/internal/version, github.com/govd/govd/internal/storage,
             github.com/govd/govd/internal/metastore, github.com/govd/govd/internal/keys,
             github.com/govd/govd/internal/history, github.com/govd/govd/internal/identity,
             github.com/govd/govd/internal/backup, github.com/govd/govd/internal/checksum, github.com/govd/govd/internal/detect,
             github.com/govd/govd/internal/charset, github.com/govd/govd/internal/workbook,
             github.com/govd/govd/internal/footer, github.com/govd/govd/internal/splice, github.com/govd/govd/internal/sql, github.com/govd/govd/lakehouse,
             github.com/govd/govd/acl, github.com/govd/govd/scim, github.com/govd/govd/internal/catalog,
             github.com/govd/govd/internal/location, github.com/govd/govd/internal/tokens,
             github.com/govd/govd/internal/engine, github.com/govd/govd/cdf, github.com/govd/govd/policy,
             github.com/govd/govd/policies, github.com/govd/govd/pii, github.com/govd/govd/internal/cells,
             github.com/govd/govd/internal/mention, github.com/govd/govd/internal/ingest,
             github.com/govd/govd/internal/securable, github.com/govd/govd/audit, github.com/govd/govd/dynamicviews,
             github.com/govd/govd/internal/tables, github.com/govd/govd/internal/subjects,
             github.com/govd/govd/internal/pastaccess]
        5-gate:
          list-mode: lax
          deny: *higher
          files:
            ["${base-path}/internal/gate/**", "!$test"]
          allow:
            [github.com/govd/govd/internal/fault, github.com/govd/govd/internal/personal,
             github.com/govd/govd/internal/version, github.com/govd/govd/internal/storage,
             github.com/govd/govd/internal/metastore, github.com/govd/govd/internal/keys,
             github.com/govd/govd/internal/history, github.com/govd/govd/internal/identity,
             github.com/govd/govd/internal/backup, github.com/govd/govd/internal/checksum, github.com/govd/govd/internal/detect,
             github.com/govd/govd/internal/charset, github.com/govd/govd/internal/workbook,
             github.com/govd/govd/internal/footer, github.com/govd/govd/internal/splice, github.com/govd/govd/internal/sql, github.com/govd/govd/lakehouse,
             github.com/govd/govd/acl, github.com/govd/govd/scim, github.com/govd/govd/internal/catalog,
             github.com/govd/govd/internal/location, github.com/govd/govd/internal/tokens,
             github.com/govd/govd/internal/engine, github.com/govd/govd/cdf, github.com/govd/govd/policy,
             github.com/govd/govd/policies, github.com/govd/govd/pii, github.com/govd/govd/internal/cells,
             github.com/govd/govd/internal/mention, github.com/govd/govd/internal/ingest,
             github.com/govd/govd/internal/securable, github.com/govd/govd/audit, github.com/govd/govd/dynamicviews,
             github.com/govd/govd/internal/tables, github.com/govd/govd/internal/subjects,
             github.com/govd/govd/internal/pastaccess, github.com/govd/govd/internal/gate]
        6-rights:
          list-mode: lax
          deny: *higher
          files:
            ["${base-path}/erasure/**", "${base-path}/internal/notices/**", "${base-path}/internal/spreadsheet/**",
             "${base-path}/internal/holds/**", "${base-path}/internal/requests/**", "${base-path}/internal/privacy/**",
             "!$test"]
          allow:
            [github.com/govd/govd/internal/fault, github.com/govd/govd/internal/personal,
             github.com/govd/govd/internal/version, github.com/govd/govd/internal/storage,
             github.com/govd/govd/internal/metastore, github.com/govd/govd/internal/keys,
             github.com/govd/govd/internal/history, github.com/govd/govd/internal/identity,
             github.com/govd/govd/internal/backup, github.com/govd/govd/internal/checksum, github.com/govd/govd/internal/detect,
             github.com/govd/govd/internal/charset, github.com/govd/govd/internal/workbook,
             github.com/govd/govd/internal/footer, github.com/govd/govd/internal/splice, github.com/govd/govd/internal/sql, github.com/govd/govd/lakehouse,
             github.com/govd/govd/acl, github.com/govd/govd/scim, github.com/govd/govd/internal/catalog,
             github.com/govd/govd/internal/location, github.com/govd/govd/internal/tokens,
             github.com/govd/govd/internal/engine, github.com/govd/govd/cdf, github.com/govd/govd/policy,
             github.com/govd/govd/policies, github.com/govd/govd/pii, github.com/govd/govd/internal/cells,
             github.com/govd/govd/internal/mention, github.com/govd/govd/internal/ingest,
             github.com/govd/govd/internal/securable, github.com/govd/govd/audit, github.com/govd/govd/dynamicviews,
             github.com/govd/govd/internal/tables, github.com/govd/govd/internal/subjects,
             github.com/govd/govd/internal/pastaccess, github.com/govd/govd/internal/gate, github.com/govd/govd/erasure,
             github.com/govd/govd/internal/notices,
             github.com/govd/govd/internal/holds, github.com/govd/govd/internal/requests, github.com/govd/govd/internal/spreadsheet,
             github.com/govd/govd/internal/privacy]
        7-statements:
          list-mode: lax
          deny: *higher
          files:
            ["${base-path}/internal/statements/**", "${base-path}/internal/pipelines/**", "!$test"]
          allow:
            [github.com/govd/govd/internal/fault, github.com/govd/govd/internal/personal,
             github.com/govd/govd/internal/version, github.com/govd/govd/internal/storage,
             github.com/govd/govd/internal/metastore, github.com/govd/govd/internal/keys,
             github.com/govd/govd/internal/history, github.com/govd/govd/internal/identity,
             github.com/govd/govd/internal/backup, github.com/govd/govd/internal/checksum, github.com/govd/govd/internal/detect,
             github.com/govd/govd/internal/charset, github.com/govd/govd/internal/workbook,
             github.com/govd/govd/internal/footer, github.com/govd/govd/internal/splice, github.com/govd/govd/internal/sql, github.com/govd/govd/lakehouse,
             github.com/govd/govd/acl, github.com/govd/govd/scim, github.com/govd/govd/internal/catalog,
             github.com/govd/govd/internal/location, github.com/govd/govd/internal/tokens,
             github.com/govd/govd/internal/engine, github.com/govd/govd/cdf, github.com/govd/govd/policy,
             github.com/govd/govd/policies, github.com/govd/govd/pii, github.com/govd/govd/internal/cells,
             github.com/govd/govd/internal/mention, github.com/govd/govd/internal/ingest,
             github.com/govd/govd/internal/securable, github.com/govd/govd/audit, github.com/govd/govd/dynamicviews,
             github.com/govd/govd/internal/tables, github.com/govd/govd/internal/subjects,
             github.com/govd/govd/internal/pastaccess, github.com/govd/govd/internal/gate, github.com/govd/govd/erasure,
             github.com/govd/govd/internal/notices,
             github.com/govd/govd/internal/holds, github.com/govd/govd/internal/requests, github.com/govd/govd/internal/spreadsheet,
             github.com/govd/govd/internal/privacy,
             github.com/govd/govd/internal/statements, github.com/govd/govd/internal/pipelines]
        8-warehouse:
          list-mode: lax
          deny: *higher
          files:
            ["${base-path}/internal/warehouse/**", "!$test", "!**/warehousetest/**"]
          allow:
            [github.com/govd/govd/internal/fault, github.com/govd/govd/internal/personal,
             github.com/govd/govd/internal/version, github.com/govd/govd/internal/storage,
             github.com/govd/govd/internal/metastore, github.com/govd/govd/internal/keys,
             github.com/govd/govd/internal/history, github.com/govd/govd/internal/identity,
             github.com/govd/govd/internal/backup, github.com/govd/govd/internal/checksum, github.com/govd/govd/internal/detect,
             github.com/govd/govd/internal/charset, github.com/govd/govd/internal/workbook,
             github.com/govd/govd/internal/footer, github.com/govd/govd/internal/splice, github.com/govd/govd/internal/sql, github.com/govd/govd/lakehouse,
             github.com/govd/govd/acl, github.com/govd/govd/scim, github.com/govd/govd/internal/catalog,
             github.com/govd/govd/internal/location, github.com/govd/govd/internal/tokens,
             github.com/govd/govd/internal/engine, github.com/govd/govd/cdf, github.com/govd/govd/policy,
             github.com/govd/govd/policies, github.com/govd/govd/pii, github.com/govd/govd/internal/cells,
             github.com/govd/govd/internal/mention, github.com/govd/govd/internal/ingest,
             github.com/govd/govd/internal/securable, github.com/govd/govd/audit, github.com/govd/govd/dynamicviews,
             github.com/govd/govd/internal/tables, github.com/govd/govd/internal/subjects,
             github.com/govd/govd/internal/pastaccess, github.com/govd/govd/internal/gate, github.com/govd/govd/erasure,
             github.com/govd/govd/internal/notices,
             github.com/govd/govd/internal/holds, github.com/govd/govd/internal/requests, github.com/govd/govd/internal/spreadsheet,
             github.com/govd/govd/internal/privacy,
             github.com/govd/govd/internal/statements, github.com/govd/govd/internal/pipelines,
             github.com/govd/govd/internal/warehouse]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
