// Package damage corrupts the files in a stopped node's folder, and restores them.
package damage

import (
	"cmp"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

// Damage is what was done to one file. It has either flipped bits or a cut.
type Damage struct {
	File    string  // relative to the folder
	Flipped []int64 // the offsets of the bytes in which a bit was flipped, in order
	Cut     int64   // how many bytes were cut off its end
	Size    int64   // what is left of it
}

// ErrNoData says that a folder has nothing to corrupt.
var ErrNoData = errors.New("it has written no data to its folder")

// Files returns the names of the files below a folder, the last changed first.
func Files(dir string) ([]string, error) {
	var names []string
	changed := map[string]int64{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) { // a running node has removed it
			return nil
		} else if err != nil || !info.Mode().IsRegular() {
			return err
		}
		name, err := filepath.Rel(dir, path)
		names, changed[name] = append(names, name), info.ModTime().UnixNano()
		return err
	})
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(changed[b], changed[a]) })
	return names, err
}

// LargestFirst orders some of the files below a folder by their size.
func LargestFirst(dir string, files []string) []string {
	sizes := map[string]int64{}
	for _, name := range files {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			sizes[name] = info.Size()
		}
	}
	return slices.SortedStableFunc(slices.Values(files), func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
}

// Corrupt flips bits in one of these files, or truncates it. It prefers the
// first files, and passes over the zeros that a server allocates in advance.
func Corrupt(dir string, files []string, seed uint64) (Damage, error) {
	draw := rand.New(rand.NewPCG(seed, 0))
	flips := 0
	if draw.IntN(4) > 0 {
		flips = 1 << draw.IntN(5)
	}
	skip := 0
	for skip < len(files) && draw.IntN(3) == 0 {
		skip++
	}
	for _, name := range slices.Concat(files[skip:], files[:skip]) {
		damage, err := corruptFile(filepath.Join(dir, name), flips, draw)
		if !errors.Is(err, ErrNoData) && !errors.Is(err, fs.ErrPermission) {
			damage.File = name
			return damage, err
		}
	}
	return Damage{}, ErrNoData
}

// corruptFile truncates a file if flips is zero.
func corruptFile(path string, flips int, draw *rand.Rand) (damage Damage, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return damage, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	type span struct{ offset, length int64 }
	var data []span
	damage.Size, err = eachBlock(file, func(offset int64, block []byte) error {
		data = append(data, span{offset, int64(len(block))})
		return nil
	})
	if err != nil || len(data) == 0 {
		return damage, cmp.Or(err, ErrNoData)
	}
	place := func() int64 {
		s := data[draw.IntN(len(data))]
		return s.offset + draw.Int64N(s.length)
	}
	if flips == 0 {
		size := place()
		return Damage{Cut: damage.Size - size, Size: size}, file.Truncate(size)
	}
	for range flips {
		damage.Flipped = append(damage.Flipped, place())
	}
	slices.Sort(damage.Flipped)
	damage.Flipped = slices.Compact(damage.Flipped)
	for _, offset := range damage.Flipped {
		var b [1]byte
		if _, err := file.ReadAt(b[:], offset); err != nil {
			return damage, err
		}
		b[0] ^= 1 << draw.IntN(8)
		if _, err := file.WriteAt(b[:], offset); err != nil {
			return damage, err
		}
	}
	return damage, nil
}
