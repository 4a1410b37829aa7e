// Package config reads govd's settings: defaults, then one YAML file, then the
// environment. Every mistake is reported, not just the first.
//
// A setting is a field with a yaml tag. Its variable is GOVD_ and its path in
// upper case, as GOVD_SERVER_LISTEN is for server.listen.
package config

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/authn"
	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/webhooks"
)

// FileName is the file that is looked for in the state folder.
const FileName = "govd.yaml"

// Path is a file or folder. A relative path starts at the configuration file's folder or, if it comes from an
// environment variable, at the working directory.
type Path string

// Config is every setting.
type Config struct {
	MasterKeyFile Path           `yaml:"master_key_file"`
	Policies      Path           `yaml:"policies"`
	Server        Server         `yaml:"server"`
	Limits        Limits         `yaml:"limits"`
	Engine        Engine         `yaml:"engine"`
	Metastore     Metastore      `yaml:"metastore"`
	Storage       Storage        `yaml:"storage"`
	Audit         Audit          `yaml:"audit"`
	Erasure       Erasure        `yaml:"erasure"`
	Privacy       Privacy        `yaml:"privacy"`
	Notices       []Notice       `yaml:"notices"`
	Console       Console        `yaml:"console"`
	Log           Log            `yaml:"log"`
	Issuers       []authn.Issuer `yaml:"issuers"`
}

// Server says where and how to listen.
type Server struct {
	Listen string `yaml:"listen"`
	// PGListen is the address for the PostgreSQL wire protocol. Empty turns the protocol off.
	PGListen string `yaml:"pg_listen"`
	// S3Listen is the address of the S3 endpoint. Empty turns it off.
	S3Listen string `yaml:"s3_listen"`
	TLSCert  Path   `yaml:"tls_cert"`
	TLSKey   Path   `yaml:"tls_key"`
	// AllowPlaintext permits listening beyond loopback without TLS.
	AllowPlaintext bool           `yaml:"allow_plaintext"`
	PublicURL      string         `yaml:"public_url"`
	TrustedProxies []netip.Prefix `yaml:"trusted_proxies"`
	StopTimeout    time.Duration  `yaml:"stop_timeout"`
}

// CheckExposure refuses to listen on an address where tokens would cross a
// network in clear, unless that was asked for.
func (s Server) CheckExposure(ip net.IP) error {
	if s.TLSCert != "" || s.AllowPlaintext || ip.IsLoopback() {
		return nil
	}
	return fault.New(fault.Invalid, "the address is not loopback, so tokens and rows would cross the network in clear: "+
		"set --tls-cert and --tls-key, or pass --allow-plaintext behind a proxy that ends TLS")
}

// Limits bound what one caller can cost.
type Limits struct {
	BodyBytes         Bytes         `yaml:"body_bytes"`
	UploadBytes       Bytes         `yaml:"upload_bytes"`
	HeaderTimeout     time.Duration `yaml:"header_timeout"`
	TransferTimeout   time.Duration `yaml:"transfer_timeout"`
	StatementTimeout  time.Duration `yaml:"statement_timeout"`
	RequestsPerSecond int           `yaml:"requests_per_second"`
	// RunningStatements is zero for a number that suits the machine.
	RunningStatements int           `yaml:"running_statements"`
	OpenStatements    int           `yaml:"open_statements"`
	QueueTimeout      time.Duration `yaml:"queue_timeout"`
	PGConnections     int           `yaml:"pg_connections"`
}

// Console says how people sign in to the web console with their identity provider.
type Console struct {
	// Issuer is the url of one of the configured issuers. If it is empty, people can sign in only with a token.
	Issuer           string        `yaml:"issuer"`
	ClientID         string        `yaml:"client_id"`
	ClientSecretFile Path          `yaml:"client_secret_file"`
	SessionLifetime  time.Duration `yaml:"session_lifetime"`
}

// Log says what the server writes to standard error.
type Log struct {
	Format string `yaml:"format"`
	Level  string `yaml:"level"`
}

// Engine sizes the embedded query engine. Zero leaves the choice to it.
type Engine struct {
	MemoryLimit Bytes  `yaml:"memory_limit"`
	Threads     int    `yaml:"threads"`
	SparkURL    string `yaml:"spark_url"`
	SparkFolder Path   `yaml:"spark_folder"`
	SparkAbove  Bytes  `yaml:"spark_above"`
	SparkScheme string `yaml:"spark_scheme"`
}

// Metastore names a PostgreSQL database, in place of SQLite.
type Metastore struct {
	URL string `yaml:"url"`
}

// Storage says where the tables are, and how to reach S3.
type Storage struct {
	Root              Path   `yaml:"root"`
	S3Endpoint        string `yaml:"s3_endpoint"`
	S3Region          string `yaml:"s3_region"`
	CacheSize         Bytes  `yaml:"cache_size"`
	GovernedFilesSize Bytes  `yaml:"governed_files_size"`
}

// Audit says how the audit log is kept.
type Audit struct {
	Checkpoints     Path          `yaml:"checkpoints"`
	CheckpointEvery time.Duration `yaml:"checkpoint_every"`
	RetainDays      int           `yaml:"retain_days"`
	MaxBacklog      int64         `yaml:"max_backlog"`
}

// Erasure holds the limits and waits of erasure. Zero takes the default.
type Erasure struct {
	Ledger        Path          `yaml:"ledger"`
	ApprovalAbove int           `yaml:"approval_above"`
	ConsumerGrace time.Duration `yaml:"consumer_grace"`
	StatementWait time.Duration `yaml:"statement_wait"`
	StrayWait     time.Duration `yaml:"stray_wait"`
}

// Privacy holds the settings for data subject rights other than erasure. Zero takes the default.
type Privacy struct {
	SecondApproval bool          `yaml:"second_approval"`
	ExportLifetime time.Duration `yaml:"export_lifetime"`
	RetentionEvery time.Duration `yaml:"retention_every"`
}

// Notice is a receiver of webhooks.
type Notice struct {
	Name       string   `yaml:"name"`
	URL        string   `yaml:"url"`
	SecretFile Path     `yaml:"secret_file"`
	Events     []string `yaml:"events"`
	Identities bool     `yaml:"identities"`
	Recipient  string   `yaml:"recipient"`
}

// Endpoints lists the receivers.
func (c *Config) Endpoints() (all []webhooks.Endpoint) {
	for _, n := range c.Notices {
		all = append(all, webhooks.Endpoint{Name: n.Name, URL: n.URL,
			SecretFile: string(n.SecretFile), Events: n.Events, Identities: n.Identities, Recipient: n.Recipient})
	}
	return all
}

// Default is the settings of an empty file.
func Default() Config {
	return Config{
		Engine: Engine{SparkAbove: 10 << 30},
		Server: Server{Listen: "127.0.0.1:8432", StopTimeout: 20 * time.Second},
		Limits: Limits{BodyBytes: 8 << 20, UploadBytes: 16 << 30, HeaderTimeout: 10 * time.Second, TransferTimeout: time.Minute,
			StatementTimeout: time.Hour, RequestsPerSecond: 1000, OpenStatements: 256,
			QueueTimeout: 10 * time.Second, PGConnections: 500},
		Console: Console{SessionLifetime: 8 * time.Hour},
		Log:     Log{Format: "json", Level: "info"},
		Audit:   Audit{CheckpointEvery: 5 * time.Minute, MaxBacklog: audit.DefaultMaxBacklog},
	}
}

// plainPath matches a path that Spark cannot mistake for a glob pattern.
var plainPath = regexp.MustCompile(`^/[\w/.-]+$`)

func emptyOrURL(text string) bool {
	u, err := url.Parse(text)
	return text == "" || err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
}

// check reports the mistakes that parsing cannot find, such as a value out of range or settings that conflict.
func (c *Config) check(l *loader) {
	require := func(ok bool, setting, advice string) {
		if !ok {
			l.complain(l.origins[setting], setting, advice)
		}
	}
	_, _, err := net.SplitHostPort(c.Server.Listen)
	require(err == nil, "server.listen", "must be HOST:PORT")
	require((c.Server.TLSCert == "") == (c.Server.TLSKey == ""), "server.tls_cert", "and server.tls_key go together")
	require(emptyOrURL(c.Server.PublicURL), "server.public_url", "must be a URL such as https://govd.example.com")
	require(c.Metastore.URL == "" || c.Storage.Root != "", "metastore.url",
		"needs storage.root, a place for the tables that every replica reaches")
	require(c.Metastore.URL == "" || c.Erasure.Ledger == "", "erasure.ledger",
		"is one machine's file, and cannot be set with metastore.url")
	require(!strings.Contains(string(c.Erasure.Ledger), "://"), "erasure.ledger", "must be a local file")
	require(emptyOrURL(c.Storage.S3Endpoint), "storage.s3_endpoint", "must be a URL such as https://s3.example.com")
	if e := c.Engine; e.SparkURL != "" {
		require(spark.CheckURL(e.SparkURL) == nil, "engine.spark_url", "must look like sc://HOST:15002, "+
			"or sc://HOST:15002/;use_ssl=true;token=TOKEN; beyond loopback, a token needs use_ssl")
		require(plainPath.MatchString(string(e.SparkFolder)), "engine.spark_folder",
			"must be a folder that Spark's workers share, with only letters, digits and /._- in its path")
		require(slices.Contains([]string{"", "s3", "s3a"}, e.SparkScheme), "engine.spark_scheme", "must be s3a or s3")
	}
	require(c.Limits.UploadBytes > 0, "limits.upload_bytes", "must be more than 0")
	require(c.Limits.BodyBytes > 0, "limits.body_bytes", "must be more than 0")
	require(c.Limits.HeaderTimeout > 0, "limits.header_timeout", "must be more than 0")
	require(c.Limits.TransferTimeout > 0, "limits.transfer_timeout", "must be more than 0")
	require(c.Limits.RequestsPerSecond > 0, "limits.requests_per_second", "must be more than 0")
	_, _, err = net.SplitHostPort(c.Server.PGListen)
	require(c.Server.PGListen == "" || err == nil, "server.pg_listen", "must be HOST:PORT")
	_, _, err = net.SplitHostPort(c.Server.S3Listen)
	require(c.Server.S3Listen == "" || err == nil, "server.s3_listen", "must be HOST:PORT")
	require(c.Limits.OpenStatements > 0, "limits.open_statements", "must be more than 0")
	require(c.Limits.PGConnections > 0, "limits.pg_connections", "must be more than 0")
	require(c.Log.Format == "json" || c.Log.Format == "text", "log.format", "must be json or text")
	require(slices.Contains([]string{"debug", "info", "warn", "error"}, c.Log.Level), "log.level", "must be debug, info, warn or error")
	require(c.Console.SessionLifetime >= time.Minute, "console.session_lifetime", "must be at least 1m")
	require((c.Console.Issuer == "") == (c.Console.ClientID == ""), "console.issuer", "and console.client_id go together")
	require(c.Console.Issuer == "" || slices.ContainsFunc(c.Issuers, func(i authn.Issuer) bool { return i.URL == c.Console.Issuer }),
		"console.issuer", "must be the url of one of the issuers")
	require(c.Audit.CheckpointEvery >= time.Second, "audit.checkpoint_every", "must be at least 1s")
	require(c.Audit.MaxBacklog > 0, "audit.max_backlog", "must be more than 0")
	names, urls := map[string]bool{}, map[string]bool{}
	checkItem := func(setting string, problems []string, seen map[string]bool, key, repeated string) {
		for _, problem := range problems {
			require(false, setting, problem)
		}
		require(!seen[key], setting, repeated)
		seen[key] = true
	}
	for i, e := range c.Endpoints() {
		checkItem(fmt.Sprintf("notices[%d]", i), e.Problems(), names, e.Name, "has the name of an earlier one")
	}
	for i, issuer := range c.Issuers {
		checkItem(fmt.Sprintf("issuers[%d]", i), issuer.Problems(), urls, issuer.URL, "has the url of an earlier issuer")
	}
}
