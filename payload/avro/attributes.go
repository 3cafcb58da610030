package avro

import "strconv"

// absent is the token index of a missing attribute. No real attribute has it, because token 0 is the whole document.
const absent = 0

// attribute returns the value of an object's member. If several members have the name, the last one wins, as in Java.
func (d *document) attribute(object int, name string) int {
	var buffer []byte
	found := absent
	for key := object + 1; d.tokens[object].kind == tokenObject && key < d.after(object); key = d.after(key + 1) {
		if string(d.unquote(key, &buffer)) == name {
			found = key + 1
		}
	}
	return found
}

func (d *document) stringAt(i int) (text string, ok bool) {
	if d.tokens[i].kind != tokenString {
		return "", false
	}
	return string(d.unquote(i, new([]byte))), true
}

func (d *document) stringAttribute(object int, name string) (text string, ok bool) {
	if i := d.attribute(object, name); i != absent {
		return d.stringAt(i)
	}
	return "", false
}

// intAttribute accepts only what Java does: a 32-bit number with no decimal point or exponent.
func (d *document) intAttribute(object int, name string) (value int, ok bool) {
	i := d.attribute(object, name)
	if i == absent {
		return 0, false
	}
	parsed, err := strconv.ParseInt(string(d.raw(i)), 10, 32)
	return int(parsed), err == nil
}

func (d *document) arrayAttribute(object int, name string) (items []int, ok bool) {
	i := d.attribute(object, name)
	if i == absent || d.tokens[i].kind != tokenArray {
		return nil, false
	}
	return d.itemsOf(i), true
}

func (d *document) itemsOf(array int) (items []int) {
	for item := array + 1; item < d.after(array); item = d.after(item) {
		items = append(items, item)
	}
	return items
}
