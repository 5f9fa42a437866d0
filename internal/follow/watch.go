package follow

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"
)

// A watcher turns the events of some folders into a hint that a round is due. Where the system gives
// none, the rounds that come anyway find the same changes later.
type watcher struct {
	changed chan struct{}     // holds a token while there is news
	events  *fsnotify.Watcher // nil if the system gives none
	reader  sync.WaitGroup
	lacking func(error) // says, once, that events are lacking

	// written has the last elements of the names of the files whose writes count. One folder may be watched
	// by two paths, and its events then come by either.
	written atomic.Pointer[map[string]bool]
}

func newWatcher(notify func(text string)) *watcher {
	var once sync.Once
	w := &watcher{changed: make(chan struct{}, 1)}
	w.lacking = func(err error) {
		once.Do(func() {
			notify("changes are looked for about once a second, since the system will not report them: " + err.Error())
		})
	}
	w.written.Store(&map[string]bool{})
	events, err := fsnotify.NewWatcher()
	if err != nil {
		w.lacking(err)
		return w
	}
	w.events = events
	w.reader.Go(w.read)
	return w
}

func (w *watcher) close() {
	if w.events != nil {
		_ = w.events.Close() // nothing is lost with it
		w.reader.Wait()
	}
}

// read takes events as they come, so that none is left to start a round long after its change was seen.
func (w *watcher) read() {
	for open := true; open; {
		var event fsnotify.Event
		select {
		case event, open = <-w.events.Events:
		case _, open = <-w.events.Errors: // such as an overflow
		}
		if event.Op != fsnotify.Write || (*w.written.Load())[filepath.Base(event.Name)] {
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

// watch asks for the events of some folders, and of those that hold the files of a listing.
func (w *watcher) watch(folders []string, listed []Info) {
	if w.events == nil {
		return
	}
	written, before, news := make(map[string]bool, len(listed)), *w.written.Load(), false
	for _, info := range listed {
		base := filepath.Base(info.Name)
		folders, written[base], news = append(folders, filepath.Dir(info.Name)), true, news || !before[base]
	}
	w.written.Store(&written)
	slices.Sort(folders)
	folders = slices.Compact(folders)
	watched := map[string]bool{}
	for _, folder := range w.events.WatchList() {
		watched[folder] = true
		if _, wanted := slices.BinarySearch(folders, folder); !wanted {
			_ = w.events.Remove(folder) // it may have gone with its folder
		}
	}
	for _, folder := range slices.DeleteFunc(folders, func(folder string) bool { return watched[folder] }) {
		if err := w.events.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			w.lacking(err)
		}
	}
	if news || len(w.events.WatchList()) > len(watched) {
		w.hint() // for what was written between the listing and now
	}
}
