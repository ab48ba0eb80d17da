// Package plain turns a Go value into bytes, and back into an equal value.
//
// It keeps what encoding/gob loses: unexported fields, pointers to zero values, the difference between nil and empty,
// and which pointers are the same. A value that many pointers share is stored once, and is shared again when it is decoded.
// Two things are not kept: a time loses its monotonic clock reading, and slices that share an array each get their own.
//
// The bytes depend on the exact definition of the type, so they suit a cache or a checkpoint, and not a file format.
package plain

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"reflect"
	"time"
)

// ErrInvalid means that the data is damaged, or was encoded from a type with another definition.
var ErrInvalid = errors.New("the saved data is damaged, or was saved by another version")

var timeType = reflect.TypeFor[time.Time]()

// Encode returns the bytes of *v and of all that it refers to.
// It panics if T can hold a function, a channel or an interface, whatever the value is, so any test that calls it finds such a field.
func Encode[T any](v *T) []byte {
	e := encoder{data: make([]byte, crc32.Size), strings: map[string]uint64{}, pointers: map[any]uint64{}}
	seed := typeChecksum(reflect.TypeFor[T]())
	e.value(reflect.ValueOf(v).Elem())
	binary.LittleEndian.PutUint32(e.data, crc32.Update(seed, crc32.IEEETable, e.data[crc32.Size:]))
	return e.data
}

// Decode returns the value that [Encode] was given, or [ErrInvalid].
func Decode[T any](data []byte) (*T, error) {
	seed := typeChecksum(reflect.TypeFor[T]())
	if len(data) < crc32.Size || binary.LittleEndian.Uint32(data) != crc32.Update(seed, crc32.IEEETable, data[crc32.Size:]) {
		return nil, ErrInvalid
	}
	v := new(T)
	d := decoder{data: data[crc32.Size:]}
	d.value(reflect.ValueOf(v).Elem())
	if d.failed || len(d.data) > 0 {
		return nil, ErrInvalid
	}
	return v, nil
}

// Checksum returns a number that is the same in two programs only if they define T, and every type inside it, alike.
func Checksum[T any]() uint32 { return typeChecksum(reflect.TypeFor[T]()) }

// typeChecksum returns a number that changes when the definition of t, or of a type inside it, changes.
func typeChecksum(t reflect.Type) uint32 {
	hash := crc32.NewIEEE()
	describe(hash, t, map[reflect.Type]bool{timeType: true})
	return hash.Sum32()
}

// describe writes the definition of t to w. It panics if t cannot be encoded.
func describe(w io.Writer, t reflect.Type, seen map[reflect.Type]bool) {
	_, _ = io.WriteString(w, t.String()+" "+t.Kind().String()+";")
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			_, _ = io.WriteString(w, field.Name+":")
			describe(w, field.Type, seen)
		}
	case reflect.Map:
		describe(w, t.Key(), seen)
		describe(w, t.Elem(), seen)
	case reflect.Array:
		_, _ = fmt.Fprint(w, t.Len())
		describe(w, t.Elem(), seen)
	case reflect.Pointer, reflect.Slice:
		describe(w, t.Elem(), seen)
	case reflect.Func, reflect.Chan, reflect.Interface, reflect.UnsafePointer, reflect.Uintptr, reflect.Complex64, reflect.Complex128:
		panic("plain: cannot encode a value of type " + t.String())
	default:
	}
}

// field returns field i of the addressable struct v. The result can be read and set even if the field is not exported.
func field(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	if f.CanSet() {
		return f
	}
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}
