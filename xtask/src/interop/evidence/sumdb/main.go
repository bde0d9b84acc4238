// Checks the notes and proofs of an unpacked run-set bundle with Go's sumdb packages.
package main

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

var folder, trustFile = os.Args[1], os.Args[2]

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func read(name string) []byte {
	return must(os.ReadFile(filepath.Join(folder, name)))
}

// A registry's notes are signed by the log's key, under the registry's own name.
func checkpoint(name string, key ed25519.PublicKey) (int64, tlog.Hash) {
	text := read(name)
	origin, _, _ := strings.Cut(string(text), "\n")
	verifiers := note.VerifierList(must(note.NewVerifier(must(note.NewEd25519VerifierKey(origin, key)))))
	if _, err := note.Open(bytes.Replace(text, []byte("\n"), []byte("\n1"), 1), verifiers); err == nil {
		panic("a changed note was accepted")
	}
	lines := strings.Split(must(note.Open(text, verifiers)).Text, "\n")
	return must(strconv.ParseInt(lines[1], 10, 64)), must(tlog.ParseHash(lines[2]))
}

func checkRecords(key ed25519.PublicKey) (checked int) {
	var proofs struct {
		Checkpoint string
		Inclusion  map[int64]tlog.RecordProof
	}
	check(json.Unmarshal(read("proofs/records.json"), &proofs))
	size, root := checkpoint(proofs.Checkpoint, key)
	for _, file := range must(filepath.Glob(filepath.Join(folder, "*", "*.jsonl"))) {
		for lines := json.NewDecoder(must(os.Open(file))); lines.More(); {
			var record struct {
				Event struct{ Seq int64 }
				Hash  string
			}
			check(lines.Decode(&record))
			if proof, ok := proofs.Inclusion[record.Event.Seq]; ok {
				leaf := tlog.RecordHash(must(hex.DecodeString(strings.TrimPrefix(record.Hash, "sha256:"))))
				check(tlog.CheckRecord(proof, size, root, record.Event.Seq, leaf))
				delete(proofs.Inclusion, record.Event.Seq)
				checked++
			}
		}
	}
	if len(proofs.Inclusion) > 0 || checked == 0 {
		panic("a proof is of no record")
	}
	return checked
}

func checkRegistry(key ed25519.PublicKey) int {
	var set struct {
		From, To    int64
		Consistency tlog.TreeProof
		Leaves      []struct {
			Leaf      []byte
			Inclusion tlog.RecordProof
		}
	}
	check(json.Unmarshal(read("registry/run-set.json"), &set))
	from, earlier := checkpoint(fmt.Sprintf("checkpoints/registry-%d.note", set.From), key)
	to, root := checkpoint(fmt.Sprintf("checkpoints/registry-%d.note", set.To), key)
	check(tlog.CheckTree(set.Consistency, to, root, from, earlier))
	for index, leaf := range set.Leaves {
		check(tlog.CheckRecord(leaf.Inclusion, to, root, from+int64(index), tlog.RecordHash(leaf.Leaf)))
	}
	return len(set.Leaves)
}

func main() {
	var trust struct{ Logs []string }
	check(json.Unmarshal(must(os.ReadFile(trustFile)), &trust))
	must(note.NewVerifier(trust.Logs[0]))
	key := must(base64.StdEncoding.DecodeString(strings.SplitN(trust.Logs[0], "+", 3)[2]))[1:]
	fmt.Printf("  %d record proofs, %d registry proofs\n", checkRecords(key), checkRegistry(key))
}
