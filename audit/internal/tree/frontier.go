// Package tree is the log's Merkle tree (RFC 6962) and its signed checkpoints.
// The event with seq n is leaf n-1.
package tree

import "golang.org/x/mod/sumdb/tlog"

// Frontier is the part of a Merkle tree that is needed to append to it: the roots of its complete subtrees, largest
// first.
type Frontier struct {
	Size   int64       `json:"size"`
	Hashes []tlog.Hash `json:"hashes"`
}

// Node is the root of the N-th subtree of 2^Level leaves.
type Node struct {
	Level int
	N     int64
	Hash  tlog.Hash
}

// Append adds a leaf. completed, unless nil, is told of each subtree that this completes.
func (f *Frontier) Append(hash tlog.Hash, completed func(Node)) {
	for level, n := 1, f.Size; n&1 == 1; level, n = level+1, n>>1 {
		last := len(f.Hashes) - 1
		hash, f.Hashes = tlog.NodeHash(f.Hashes[last], hash), f.Hashes[:last]
		if completed != nil {
			completed(Node{level, n >> 1, hash})
		}
	}
	f.Hashes = append(f.Hashes, hash)
	f.Size++
}

// Root is the hash of the whole tree.
func (f *Frontier) Root() tlog.Hash {
	if f.Size == 0 {
		empty, _ := tlog.TreeHash(0, nil) // reads nothing, so cannot fail
		return empty
	}
	root := f.Hashes[len(f.Hashes)-1]
	for i := len(f.Hashes) - 2; i >= 0; i-- {
		root = tlog.NodeHash(f.Hashes[i], root)
	}
	return root
}

// Root is the hash of a tree of just these leaves.
func Root(leaves []tlog.Hash) tlog.Hash {
	var f Frontier
	for _, leaf := range leaves {
		f.Append(leaf, nil)
	}
	return f.Root()
}
