package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/links"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// target returns what a new link is to open.
func (h *Host) target(s Share) (state.Target, error) {
	if s.Live != "" {
		return state.Target{Live: s.Live}, nil
	}
	dir, err := h.State.Folder()
	if err != nil {
		return state.Target{}, err
	}
	path, err := folder.Within(dir, s.Path)
	switch {
	case err != nil:
		return state.Target{}, err
	case path == "" && !s.WholeSite:
		return state.Target{}, ErrWholeSite
	case path == "":
		return state.Target{Folder: true}, nil
	}
	target, exists, err := h.locate(dir, path)
	if err == nil && !exists {
		err = fmt.Errorf("%q is not in the published folder: give a path within it, such as notes/report.pdf", s.Path)
	}
	return target, err
}

// locate returns the file or folder that is published at a path, or else will be.
func (h *Host) locate(dir string, path protocol.Path) (target state.Target, exists bool, err error) {
	isFile, isFolder, err := h.State.Occupied(path)
	if err != nil || isFile || isFolder || dir == "" {
		return state.Target{Path: path, Folder: isFolder}, isFile || isFolder, err
	}
	info, absent := os.Lstat(filepath.Join(dir, filepath.FromSlash(string(path))))
	return state.Target{Path: path, Folder: absent == nil && info.IsDir()}, absent == nil, nil
}

// endOrphanedLinks revokes the links whose file or folder has left the site. Home knows a
// link by its path alone, so it would open whatever is given that path later.
func (h *Host) endOrphanedLinks() error {
	for _, link := range h.Link.Links.Holding() {
		if link.Path == "" {
			continue
		}
		dir, err := h.State.Folder()
		if err != nil {
			return err
		}
		target, exists, err := h.locate(dir, link.Path)
		if err != nil {
			return err
		}
		if exists && target == link.Target {
			continue
		}
		if _, err := h.Link.Links.Revoke(func(digest protocol.Digest) bool { return digest == link.Digest }); err != nil {
			return err
		}
		h.Link.Log.Info("revoked a link, since what it opened has left the site", "id", links.ID(link.Digest), "path", link.Path)
	}
	return nil
}

// followTargets calls endOrphanedLinks at each change of the folder, and once more when ctx ends.
func (h *Host) followTargets(ctx context.Context, in *intake.Intake) {
	failing := false
	for {
		_, changed := in.View()
		last := ctx.Err() != nil
		err := h.endOrphanedLinks()
		if err != nil && !failing {
			h.Link.Log.Warn("cannot revoke the links to deleted files yet", "cause", err)
		}
		failing = err != nil
		if last {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
