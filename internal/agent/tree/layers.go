package tree

import (
	"io/fs"
	"path"
)

// NextLayer begins a layer of an image. Its entries replace those of earlier layers, whatever their types.
func (w *Writer) NextLayer() { w.index.layer++ }

// Hide removes what earlier layers have at a name, as a whiteout does.
func (w *Writer) Hide(name string) error {
	name, err := w.index.clean(name)
	if err != nil {
		return err
	}
	found := w.index.find(name)
	if found == nil {
		return nil
	}
	return w.hide(found, name)
}

// HideContent removes what earlier layers have inside a folder, as an opaque whiteout does.
func (w *Writer) HideContent(folder string) error {
	if _, err := w.prepare(Entry{Name: folder, Mode: fs.ModeDir}); err != nil {
		return err
	}
	// The folder is now of this layer, and so it stays.
	return w.Hide(folder)
}

func (w *Writer) hide(found *node, name string) error {
	if found.parent != nil && found.layer < w.index.layer {
		delete(found.parent.children, path.Base(name))
		return w.root.RemoveAll(name)
	}
	for segment, child := range found.children {
		if err := w.hide(child, path.Join(name, segment)); err != nil {
			return err
		}
	}
	return nil
}

// Reset empties the folder, for another try.
func (w *Writer) Reset() error {
	w.NextLayer()
	err := w.Hide(".")
	w.index = newIndex(w.index.code, w.index.maxBytes)
	return err
}

// IsEmpty reports whether the folder holds nothing.
func (w *Writer) IsEmpty() bool { return len(w.index.top.children) == 0 }
