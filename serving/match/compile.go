package match

import (
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/targeting"
)

// Compile unpacks a zone's index.
func Compile(zone *pb.ZoneIndex) (Matcher, error) {
	u := unpacker{entries: len(zone.Entries), bitmap: roaring.New()}
	count := 0
	for _, encoded := range zone.Fields {
		count += len(encoded.Postings)
	}
	u.postings = newPostings(count)
	for i, encoded := range zone.Fields {
		u.fields = append(u.fields, field{encoded.Dimension, targeting.SelectorOf(encoded.Dimension), u.unpack(encoded.Restricted)})
		for _, p := range encoded.Postings {
			key := keyOf(i, p.Value)
			*u.postings.place(key) = posting{key, u.unpack(p.Include), u.unpack(p.Exclude)}
		}
	}
	u.words, u.lists = slices.Clone(u.words), slices.Clone(u.lists) // without their spare room
	return u.Matcher, u.err
}

type unpacker struct {
	Matcher
	entries int
	bitmap  *roaring.Bitmap
	err     error
}

func (u *unpacker) unpack(encoded []byte) set {
	if len(encoded) == 0 {
		return set{}
	}
	if _, err := u.bitmap.FromBuffer(encoded); err != nil || u.bitmap.IsEmpty() || int(u.bitmap.Maximum()) >= u.entries {
		u.err = fmt.Errorf("a bitmap of the index is damaged: %w", err)
		return set{}
	}
	if count := int(u.bitmap.GetCardinality()); count <= u.entries/256 {
		u.lists = append(u.lists, u.bitmap.ToArray()...)
		return set{uint32(len(u.lists) - count), int32(count)}
	}
	from := len(u.words)
	u.words = append(u.words, NewBits(u.entries)...)
	u.bitmap.WriteDenseTo(u.words[from:])
	return set{uint32(from), -1}
}
