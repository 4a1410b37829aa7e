package s3api

import (
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/govd/govd/internal/governance/governedfiles"
)

const maxKeys = 1000

// page answers ListObjectsV2, and the older ListObjects.
type page struct {
	XMLName               xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ ListBucketResult"`
	Name, Prefix          string
	Delimiter             string `xml:",omitempty"`
	EncodingType          string `xml:",omitempty"`
	MaxKeys, KeyCount     int
	IsTruncated           bool
	NextContinuationToken string `xml:",omitempty"`
	NextMarker            string `xml:",omitempty"`
	Contents              []listed
	CommonPrefixes        []struct{ Prefix string }

	after   string
	version string
}

type listed struct {
	Key, LastModified, ETag string
	Size                    int64
	StorageClass            string
}

func newPage(query url.Values) (*page, error) {
	size, badSize := strconv.ParseUint(cmp.Or(query.Get("max-keys"), "1000"), 10, 31)
	after, badToken := base64.RawURLEncoding.DecodeString(query.Get("continuation-token"))
	if badSize != nil || badToken != nil {
		return nil, errors.New("max-keys or continuation-token is not valid")
	}
	if query.Has("versions") || query.Has("uploads") {
		return nil, errors.New("only the current files can be listed")
	}
	return &page{Name: governedfiles.Bucket, Prefix: query.Get("prefix"), Delimiter: query.Get("delimiter"),
		EncodingType: query.Get("encoding-type"), MaxKeys: min(int(size), maxKeys), version: query.Get("list-type"),
		after: cmp.Or(string(after), query.Get("start-after"), query.Get("marker"))}, nil
}

// of fills the page from the files of a folder, which are in order.
func (p *page) of(folder string, objects []governedfiles.Object) *page {
	encode := func(key string) string {
		if p.EncodingType == "url" {
			return httpbinding.EscapePath(key, false)
		}
		return key
	}
	last := p.after
	for _, o := range objects {
		key := folder + o.Path
		rest, wanted := strings.CutPrefix(key, p.Prefix)
		inner, _, grouped := strings.Cut(rest, p.Delimiter)
		if grouped = grouped && p.Delimiter != ""; grouped {
			key = p.Prefix + inner + p.Delimiter
		}
		if !wanted || folder+o.Path <= p.after || key == last {
			continue
		}
		if p.KeyCount == p.MaxKeys {
			if p.IsTruncated = p.MaxKeys > 0; p.version == "2" {
				p.NextContinuationToken = base64.RawURLEncoding.EncodeToString([]byte(last))
			} else {
				p.NextMarker = encode(last)
			}
			break
		}
		if p.KeyCount, last = p.KeyCount+1, key; grouped {
			p.CommonPrefixes = append(p.CommonPrefixes, struct{ Prefix string }{encode(key)})
		} else {
			p.Contents = append(p.Contents, listed{encode(key), o.Made.Format("2006-01-02T15:04:05.000Z"), `"` + o.Name + `"`, o.Size, "STANDARD"})
		}
	}
	p.Prefix, p.Delimiter = encode(p.Prefix), encode(p.Delimiter)
	return p
}
