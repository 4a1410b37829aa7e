package subjects

import "context"

// LiveRows counts the rows of the table's latest version, by its files' footers.
func (f *Folder) LiveRows(ctx context.Context) (n int64, err error) {
	for _, file := range f.Files {
		if file.Live < 0 {
			continue
		}
		opened, err := file.Open(ctx)
		if err != nil {
			return 0, err
		}
		n += opened.Rows()
		if err := opened.Close(); err != nil {
			return 0, err
		}
		if vector := f.Snapshot.Files()[file.Live].DeletionVector; vector != nil {
			n -= vector.Cardinality
		}
	}
	return n, nil
}
