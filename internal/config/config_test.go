package config

import (
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/testenv"
)

func load(t *testing.T, content string, env map[string]string) (Config, string, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, FileName), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(dir, "", func(name string) string { return env[name] })
	return c, dir, err
}

func TestTheEnvironmentOverridesTheFile(t *testing.T) {
	c, dir, err := load(t, "server: {listen: 'localhost:1', stop_timeout: 3s}\nlimits:\naudit:\n  checkpoints: out\n  retain_days: 9\n", map[string]string{
		"GOVD_SERVER_LISTEN": "[::1]:2", "GOVD_AUDIT_RETAIN_DAYS": "30", "GOVD_SERVER_TRUSTED_PROXIES": "[10.0.0.0/8]",
		"GOVD_LIMITS_HEADER_TIMEOUT": "2s", "GOVD_ENGINE_MEMORY_LIMIT": "4GB", "GOVD_ISSUERS": `[{url: "https://idp.example", audience: a, claim: sub, attribute: externalId}]`})
	if err != nil || c.Engine.MemoryLimit != 4<<30 || c.Server.Listen != "[::1]:2" || c.Server.StopTimeout != 3*time.Second || c.Audit.RetainDays != 30 ||
		c.Audit.Checkpoints != Path(filepath.Join(dir, "out")) || c.Server.TrustedProxies[0].Bits() != 8 ||
		c.Limits.HeaderTimeout != 2*time.Second || c.Limits.BodyBytes != Default().Limits.BodyBytes || c.Issuers[0].Claim != "sub" {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestMistakesAreReportedTogether(t *testing.T) {
	_, _, err := load(t, `server:
  listne: x
  tls_cert: c
  trusted_proxies: [proxy]
limits: {header_timeout: 10, body_bytes: 1.5}
audit:
  retain_days: -1
  retain_days: 1
issuers:
  - {url: "https://idp.example", claim: sub, attribute: userName}
engine: 4
`, map[string]string{"GOVD_SERVER_ALLOW_PLAINTEXT": "maybe"})
	for _, want := range []string{"govd.yaml:2: server.listne is not a setting", ":3: server.tls_cert and", ":4: server.trusted_proxies[0] must be a range",
		":5: limits.header_timeout must be a duration", ":5: limits.body_bytes must be a size", ":7: audit.retain_days cannot be negative",
		":8: audit.retain_days is set twice", ":10: issuers[0] audience is required", ":11: engine must be a mapping",
		"GOVD_SERVER_ALLOW_PLAINTEXT: server.allow_plaintext must be true or false"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
	for _, content := range []string{"a: [", "policies: a\n---\npolicies: b"} {
		if _, _, err := load(t, content, nil); err == nil {
			t.Errorf("%q passed", content)
		}
	}
	if _, err := Load(t.TempDir(), "absent.yaml", os.Getenv); err == nil {
		t.Error("a named file may be absent")
	}
}

func TestPlaintextBeyondLoopbackTakesAFlag(t *testing.T) {
	for address, refused := range map[string]bool{"": true, "0.0.0.0": true, "::": true, "192.0.2.1": true, "127.0.0.1": false, "::1": false} {
		ip := net.ParseIP(address)
		if err := (Server{}).CheckExposure(ip); (err != nil) != refused {
			t.Errorf("%q: %v", address, err)
		}
		if (Server{AllowPlaintext: true}).CheckExposure(ip) != nil || (Server{TLSCert: "c"}).CheckExposure(ip) != nil {
			t.Errorf("%q is refused with TLS, or with the flag", address)
		}
	}
}

func TestTheManualListsEverySetting(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs/reference/configuration.md"))
	if err != nil {
		t.Fatal(err)
	}
	var walk func(string, reflect.Value)
	walk = func(setting string, v reflect.Value) {
		if isSection(v) {
			for field, value := range v.Fields() {
				walk(join(setting, field.Tag.Get("yaml")), value)
			}
		} else if !strings.Contains(string(manual), "`"+setting+"`") {
			t.Errorf("docs/reference/configuration.md lacks %s", setting)
		}
	}
	walk("", reflect.ValueOf(Default()))
}

func TestASparkTokenIsNeverSentInClearOrRepeated(t *testing.T) {
	for address, good := range map[string]bool{
		"sc://spark.example:15002": true, "sc://spark.example:15002/;use_ssl=true;token=Marker": true, "sc://127.0.0.1:15002/;token=Marker": true,
		"sc://spark.example:15002/;token=Marker": false, "sc://spark.example:15002/use_ssl=true": false, "sc://spark.example:15002/?use_ssl=true": false,
	} {
		_, _, err := load(t, "engine: {spark_folder: /shared}", map[string]string{"GOVD_ENGINE_SPARK_URL": address})
		if good != (err == nil) || err != nil && strings.Contains(err.Error(), "Marker") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
