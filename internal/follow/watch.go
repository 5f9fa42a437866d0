package follow

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// A watcher turns the events of some folders into a hint that a round is due. Where the system gives
// none, the rounds that come anyway find the same changes later.
type watcher struct {
	changed chan struct{} // holds a token while there is news
	events  *fsnotify.Watcher
	notify  func(text string) // nil once it has been told that events are lacking
	reader  sync.WaitGroup
	places  map[string]place // of the files that were listed last, by their names

	mu      sync.Mutex
	folders map[string]bool // that are watched
	written map[string]bool // the paths of the files whose writes count
}

// A place is where a file really is, since events come from there and not from a link to it.
type place struct {
	id   ID
	path string
}

func newWatcher(notify func(text string)) *watcher {
	w := &watcher{changed: make(chan struct{}, 1), notify: notify, folders: map[string]bool{}}
	var err error
	w.events, err = fsnotify.NewWatcher()
	if err != nil {
		w.lacking(err)
		return w
	}
	w.reader.Go(w.read)
	return w
}

func (w *watcher) close() {
	if w.events != nil {
		_ = w.events.Close() // nothing is lost with it
		w.reader.Wait()
	}
}

func (w *watcher) lacking(err error) {
	if w.notify != nil {
		w.notify("changes are looked for about once a second, since the system will not report them: " + err.Error())
		w.notify = nil
	}
}

// read takes events as they come, so that none is left to start a round long after its change was seen.
func (w *watcher) read() {
	for {
		select {
		case event, open := <-w.events.Events:
			if !open {
				return
			} else if w.counts(event) {
				w.hint()
			}
		case _, open := <-w.events.Errors: // such as an overflow
			if !open {
				return
			}
			w.hint()
		}
	}
}

func (w *watcher) hint() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// counts tells an event that may concern the inputs from a write to one of their neighbours.
func (w *watcher) counts(event fsnotify.Event) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if event.Has(fsnotify.Remove) || event.Has(fsnotify.Rename) {
		delete(w.folders, event.Name) // its watch has ended
	}
	return event.Op != fsnotify.Write || w.written[event.Name]
}

// watch asks for the events of some folders, and of those that hold the files of a listing.
func (w *watcher) watch(folders []string, listed []Info) {
	if w.events == nil {
		return
	}
	wanted := map[string]bool{}
	for _, folder := range folders {
		wanted[realPath(folder)] = true
	}
	places, written, news := make(map[string]place, len(listed)), make(map[string]bool, len(listed)), false
	for _, info := range listed {
		p, known := w.places[info.Name]
		if !known || p.id != info.ID {
			p, news = place{info.ID, realPath(info.Name)}, true
		}
		places[info.Name], written[p.path], wanted[filepath.Dir(p.path)] = p, true, true
	}
	w.places = places
	added, dropped := w.replace(wanted, written)
	for _, folder := range dropped {
		_ = w.events.Remove(folder) // it may have gone with its folder
	}
	for _, folder := range added {
		err := w.events.Add(folder)
		if errors.Is(err, fs.ErrNotExist) {
			w.forget(folder)
			continue
		} else if err != nil {
			w.lacking(err)
		}
		news = true
	}
	if news {
		w.hint() // for what was written between the listing and now
	}
}

// replace sets what is watched, and returns how the folders differ.
func (w *watcher) replace(folders, written map[string]bool) (added, dropped []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for folder := range folders {
		if !w.folders[folder] {
			added = append(added, folder)
		}
	}
	for folder := range w.folders {
		if !folders[folder] {
			dropped = append(dropped, folder)
		}
	}
	w.folders, w.written = folders, written
	return added, dropped
}

func (w *watcher) forget(folder string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.folders, folder)
}

// realPath returns one spelling for all the names of a file, as far as it can be found.
func realPath(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}
