package spark

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/govd/govd/internal/fault"
)

const service = "/spark.connect.SparkConnectService/"

// settings make Spark give a plan the same meaning that govd does, whatever the cluster's defaults.
var settings = []string{
	"spark.sql.ansi.enabled=true", "spark.sql.session.timeZone=UTC", "spark.sql.caseSensitive=true",
	"spark.sql.timestampType=TIMESTAMP_LTZ",
	"spark.sql.parser.escapedStringLiterals=false", "spark.sql.variable.substitute=false",
	"spark.sql.decimalOperations.allowPrecisionLoss=true",
	"spark.sql.files.ignoreMissingFiles=false", "spark.sql.files.ignoreCorruptFiles=false", "spark.sql.runSQLOnFiles=true",
	"spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS", "spark.sql.parquet.writeLegacyFormat=false",
	"spark.sql.parquet.datetimeRebaseModeInRead=CORRECTED", "spark.sql.parquet.datetimeRebaseModeInWrite=CORRECTED",
	"spark.sql.parquet.int96RebaseModeInRead=CORRECTED",
	// Parquet's minimum and maximum statistics leave out NaN, so filter pushdown could skip matching rows.
	"spark.sql.parquet.filterPushdown=false",
}

// client runs SQL commands in one session. It needs four of the protocol's
// messages and no reply's content, so it spells them by their field numbers.
type client struct {
	conn    *grpc.ClientConn
	token   string
	session atomic.Pointer[string]
	used    atomic.Bool
}

// CheckURL refuses what is not the address of a Spark Connect server.
func CheckURL(address string) error {
	c, err := dial(address)
	if err != nil {
		return err
	}
	return c.close()
}

func dial(address string) (*client, error) {
	malformed := fault.New(fault.Invalid, "that is not the address of a Spark Connect server")
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "sc" || u.Port() == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return nil, malformed
	}
	// Refuse any unknown parameter rather than ignore it, since it may be a mistyped request for TLS.
	parameters := strings.Split(strings.TrimPrefix(u.Path, "/"), ";")
	if parameters[0] != "" {
		return nil, malformed
	}
	c, security, secure := &client{}, insecure.NewCredentials(), false
	for _, parameter := range parameters[1:] {
		if token, ok := strings.CutPrefix(parameter, "token="); ok {
			c.token = token
		} else if parameter == "use_ssl=true" {
			security, secure = credentials.NewTLS(&tls.Config{}), true
		} else {
			return nil, malformed
		}
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); c.token != "" && !secure && !ip.IsLoopback() && u.Hostname() != "localhost" {
		return nil, malformed // the token would cross the network in clear
	}
	c.session.Store(new(uuid.NewString()))
	c.conn, err = grpc.NewClient("passthrough:///"+u.Host, grpc.WithTransportCredentials(security), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(verbatim{}), grpc.MaxCallRecvMsgSize(256<<20)))
	return c, err
}

// verbatim sends bytes as they are, and drops those that it receives.
type verbatim struct{}

func (verbatim) Marshal(v any) ([]byte, error) { return v.([]byte), nil }
func (verbatim) Unmarshal([]byte, any) error   { return nil }
func (verbatim) Name() string                  { return "proto" }

func field[T string | []byte](number protowire.Number, content T) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), []byte(content))
}

// request starts as every request does: with the session's id and the user's.
func request(session string, fields ...[]byte) []byte {
	return slices.Concat(field(1, session), field(2, field(1, "govd")), slices.Concat(fields...))
}

func (c *client) authorized(ctx context.Context) context.Context {
	if c.token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+c.token)
}

// begin gives a session with the settings in force. Spark may have restarted, or
// timed the last one out.
func (c *client) begin(ctx context.Context) (session string, err error) {
	var pairs []byte
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		pairs = append(pairs, field(1, slices.Concat(field(1, key), field(2, value)))...)
	}
	for range 2 {
		known := c.session.Load()
		if err = c.conn.Invoke(c.authorized(ctx), service+"Config", request(*known, field(3, field(1, pairs))), nil); err == nil {
			c.used.Store(true)
			return *known, nil
		}
		c.conn.ResetConnectBackoff()
		c.session.CompareAndSwap(known, new(uuid.NewString()))
	}
	return "", explain(ctx, err)
}

func (c *client) execute(ctx context.Context, session, sql string) error {
	operation := uuid.NewString()
	stream, err := c.conn.NewStream(c.authorized(ctx), &grpc.StreamDesc{ServerStreams: true}, service+"ExecutePlan")
	if err == nil {
		// plan.root.sql.query; a failure to send shows in the reply.
		_ = stream.SendMsg(request(session, field(3, field(1, field(10, field(1, sql)))), field(6, operation)))
		err = stream.CloseSend()
	}
	for err == nil {
		err = stream.RecvMsg(nil)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	if ctx.Err() != nil {
		byOperation := protowire.AppendVarint(protowire.AppendTag(nil, 4, protowire.VarintType), 3)
		c.tell("Interrupt", request(session, byOperation, field(6, operation)))
	}
	return explain(ctx, err)
}

// tell sends a request whose failure changes nothing for the caller.
func (c *client) tell(method string, request []byte) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = c.conn.Invoke(c.authorized(ctx), service+method, request, nil)
}

func (c *client) close() error {
	if c.used.Load() {
		c.tell("ReleaseSession", request(*c.session.Load()))
	}
	return c.conn.Close()
}

// objection is an error with which Spark rejects a value or a plan, as opposed to a failure of Spark itself.
type objection struct{ class string }

func (o *objection) Error() string { return o.class }

var (
	errorClass = regexp.MustCompile(`\[([A-Z][A-Z_.]+)\]`)
	// The classes of SQLSTATE for data, cardinality, unsupported features and analysis.
	objects = regexp.MustCompile(`SQLSTATE: (22|21|0A|42)`)
)

// explain converts Spark's error. It keeps only the error class, since the message can quote values and
// paths.
func explain(ctx context.Context, err error) error {
	reply, class := status.Convert(err), "an error that has no class"
	if m := errorClass.FindStringSubmatch(reply.Message()); m != nil {
		class = m[1]
	}
	switch {
	case ctx.Err() != nil:
		return fault.From(ctx.Err())
	case reply.Code() == codes.Unavailable:
		return fault.New(fault.Unavailable, "Spark cannot be reached; try again once it is up, or unset engine.spark_url")
	case reply.Code() == codes.Unauthenticated:
		return fault.New(fault.Unavailable, "Spark refused the token in engine.spark_url")
	case class == "PATH_NOT_FOUND", class == "UNABLE_TO_INFER_SCHEMA", class == "USER_RAISED_EXCEPTION",
		strings.HasPrefix(class, "FAILED_READ_FILE"):
		return fault.New(fault.Unavailable, "Spark does not see the files as govd does (%s); "+
			"engine.spark_folder and the tables must have the same paths on every worker", class)
	case objects.MatchString(reply.Message()):
		return &objection{class}
	}
	return fault.New(fault.Unavailable, "Spark failed with %s; its own log has the details", class)
}
