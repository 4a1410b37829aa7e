package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tableddl"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// Upload is a file on its way into a table.
type Upload struct {
	Table string
	// Name is the file's name, whose extension gives its format.
	Name string
	// Options are those of read_files, by lower-case name.
	Options       map[string]bind.Constant
	Force, Evolve bool
	Content       io.Reader
}

// upload is an Upload whose caller has been allowed.
type upload struct {
	Upload
	Loader
	request *statements.Request
	table   *catalog.Object
	exists  bool
	path    string
	file    file
	// source records the upload, so that a request about someone in the table can name it.
	source catalog.Source
}

// Upload loads a file into a table, and creates the table if needed. A file with the same content as an earlier
// upload is skipped, unless Force is set. Nothing is read until the caller is authorized.
func (l Loader) Upload(ctx context.Context, caller gate.Caller, u Upload, out statements.Output) error {
	call := gate.Call{Service: "loading", Action: "loadFile"}
	return l.Gate.Do(ctx, caller, call, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		name, err := syntax.ParseName(u.Table)
		if err != nil {
			return gate.Step{}, err
		}
		up := &upload{Upload: u, Loader: l, request: &statements.Request{Request: r, Out: out}}
		if up.table, err = r.UseIfExists(ctx, acl.Modify, acl.Table, name); err == nil && up.table == nil {
			up.table, _, err = r.AuthorizeCreate(ctx, acl.Table, name, gate.Fail)
		} else if up.exists = true; err == nil && up.table.Location == "" {
			err = fault.New(fault.Invalid, "%v is not a Delta table", up.table)
		}
		return gate.Run(up.run), err
	})
}

func (u *upload) run(ctx context.Context, p *gate.Permit) error {
	dir, err := os.MkdirTemp(u.Gate.DB.Scratch(), "upload-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := u.receive(dir); err != nil {
		return err
	}
	if !u.exists {
		return u.create(ctx, p)
	}
	w, err := u.appending(ctx)
	if err != nil {
		return err
	}
	return u.Store.Run(ctx, u.request, p, w, u.appending)
}

func (u *upload) receive(dir string) error {
	u.path = filepath.Join(dir, filepath.Base(filepath.Join("/", cmp.Or(u.Name, "upload"))))
	u.source = catalog.UploadSource(u.table.ID, filepath.Base(u.path), u.request.Now())
	out, err := os.OpenFile(u.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return fault.New(fault.Invalid, "the file's name will not do")
	}
	digest := sha256.New()
	u.file.size, err = io.Copy(io.MultiWriter(out, digest), u.Content)
	u.file.key = keyOf("content " + hex.EncodeToString(digest.Sum(nil)) + infer.Part(u.Options))
	return cmp.Or(err, out.Close())
}

// read gives no rows for a file that was loaded before.
func (u *upload) read(ctx context.Context, t *tablewrite.Table, reader infer.Reader) (*Batch, *plan.Query, error) {
	b := &Batch{Name: "copy", Force: u.Force, upload: &u.source, Reader: reader, listing: infer.Listing{Paths: []string{u.path}}}
	if err := b.loadLedger(ctx, u.request, t); err != nil || !b.takes(u.file) && u.file.size > 0 {
		return b, nil, err
	}
	b.Reader.Scratch = u.Gate.DB.Scratch()
	relation, err := b.inspectFiles(ctx, u.Options)
	if err != nil {
		return nil, nil, err
	}
	all := &syntax.Select{Items: []syntax.Item{{Expr: &syntax.Star{}}}, From: &syntax.Table{Name: syntax.Name{"t"}}}
	rows, err := u.request.BindWith(ctx, bind.Inputs{"t": relation}, &syntax.Query{Body: all})
	return b, rows, err
}

func (u *upload) appending(ctx context.Context) (*tablewrite.Write, error) {
	t, err := u.Store.Open(ctx, u.request, u.table)
	if err != nil {
		return nil, err
	}
	b, rows, err := u.read(ctx, t, infer.Reader{Known: tables.SQLFields(t.Schema()), Evolve: u.Evolve})
	if err != nil {
		return nil, err
	} else if rows == nil {
		return b.nothing(u.request, t), nil
	}
	return b.append(ctx, u.request, t, rows)
}

func (u *upload) create(ctx context.Context, p *gate.Permit) error {
	b, rows, err := u.read(ctx, &tablewrite.Table{Object: u.table}, infer.Reader{})
	if err != nil {
		return err
	}
	draft, err := tableddl.NewDraft(ctx, u.Store, u.request, &syntax.CreateTable{}, u.table, rows)
	if err != nil {
		return err
	}
	b.recordedOnce(u.request, draft.Write)
	return draft.Commit(ctx, p)
}
