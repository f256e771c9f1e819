package codec

import (
	"bytes"
	"reflect"
	"unsafe"
)

// This file reaches values by their address. Throughout the package, an address that
// is given to a plan's method points at a value of that plan's type.

// A slice is a slice of any type.
type slice struct {
	data     unsafe.Pointer
	len, cap int
}

var nothing uint64

// emptySlice returns a slice that is not nil, and has no room to write into.
func emptySlice() slice { return slice{data: unsafe.Pointer(&nothing)} }

func (p *Plan) value(at unsafe.Pointer) reflect.Value { return reflect.NewAt(p.typ, at).Elem() }

// pointer returns the address as a pointer of the right type.
func (p *Plan) pointer(at unsafe.Pointer) any { return reflect.NewAt(p.typ, at).Interface() }

// nth returns the address of the i-th value in a row. There must be one.
func (p *Plan) nth(first unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(first, uintptr(i)*p.size)
}

// elements returns the elements of a slice or an array.
func (p *Plan) elements(at unsafe.Pointer) slice {
	if p.kind == arrayKind {
		return slice{at, p.typ.Len(), p.typ.Len()}
	}
	return *(*slice)(at)
}

// allocate returns a row of n zero values, where n is not 0.
func (p *Plan) allocate(n int) unsafe.Pointer {
	if p.kind == scalarKind && p.size == 1 {
		return unsafe.Pointer(unsafe.SliceData(make([]byte, n)))
	} else if n == 1 {
		return reflect.New(p.typ).UnsafePointer()
	}
	var row slice
	reflect.NewAt(p.sliceType, unsafe.Pointer(&row)).Elem().Grow(n)
	return row.data
}

// assign copies a row of n values, as the built-in copy does.
func (p *Plan) assign(to, from unsafe.Pointer, n int) {
	switch p.kind {
	case scalarKind, floatKind:
		size := uintptr(n) * p.size
		copy(unsafe.Slice((*byte)(to), size), unsafe.Slice((*byte)(from), size))
	case stringKind:
		dst := unsafe.Slice((*string)(to), n)
		for i, s := range unsafe.Slice((*string)(from), n) { // faster than copy for the usual few
			dst[i] = s
		}
	default: // the garbage collector must be told about each pointer
		dst, src := slice{to, n, n}, slice{from, n, n}
		reflect.Copy(reflect.NewAt(p.sliceType, unsafe.Pointer(&dst)).Elem(), reflect.NewAt(p.sliceType, unsafe.Pointer(&src)).Elem())
	}
}

// duplicate returns a shallow copy of a row of n values, where n is not 0.
func (p *Plan) duplicate(from unsafe.Pointer, n int) unsafe.Pointer {
	to := p.allocate(n)
	p.assign(to, from, n)
	return to
}

var zeros [256]byte

// cleared reports whether a value's memory is all zero. It is false of a large value.
func (p *Plan) cleared(at unsafe.Pointer) bool {
	return p.size <= uintptr(len(zeros)) && bytes.Equal(unsafe.Slice((*byte)(at), p.size), zeros[:p.size])
}

// target returns what a pointer or a map refers to.
func target(at unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(at) }

// entries calls visit with a copy of each key and value of a map, until it returns
// false. The copies are overwritten for the next entry.
func (p *Plan) entries(at unsafe.Pointer, visit func(key, value reflect.Value) bool) bool {
	key, value := reflect.New(p.typ.Key()).Elem(), reflect.New(p.elem.typ).Elem()
	for entry := p.value(at).MapRange(); entry.Next(); {
		key.SetIterKey(entry)
		value.SetIterValue(entry)
		if !visit(key, value) {
			return false
		}
	}
	return true
}

// finder returns a function that finds a copy of a key's value in a map, or nil.
// The copy is overwritten by the next call. at may be nil, for no map.
func (p *Plan) finder(at unsafe.Pointer) func(key reflect.Value) unsafe.Pointer {
	if at == nil || target(at) == nil {
		return func(reflect.Value) unsafe.Pointer { return nil }
	}
	m, value := p.value(at), reflect.New(p.elem.typ).Elem()
	return func(key reflect.Value) unsafe.Pointer {
		found := m.MapIndex(key)
		if !found.IsValid() {
			return nil
		}
		value.Set(found)
		return address(value)
	}
}

func address(v reflect.Value) unsafe.Pointer { return unsafe.Pointer(v.UnsafeAddr()) }

// writable lets an addressable value be read and set even if it is an unexported field.
func writable(v reflect.Value) reflect.Value { return reflect.NewAt(v.Type(), address(v)).Elem() }

// addressable returns a shallow copy of v that has an address.
func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}
