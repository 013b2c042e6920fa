package folder

import "os"

// An identity is what stays the same when a file or a folder is renamed or edited, and differs
// between any two of them. It is empty on a file system that has nothing of the kind.
// An inode's number alone would not do, since the next new file gets that of a deleted one.

// Identity returns that of a folder within this one.
func (f *Folder) Identity(name string) string { return identityAt(f.join(name)) }

// FileIdentity returns that of a file.
func (f *Folder) FileIdentity(name string) string {
	file, _, err := f.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	return identityOf(file)
}

func identityAt(dir string) string {
	// With the final dot, a FIFO that has taken the folder's place is not opened.
	file, err := os.Open(dir + string(os.PathSeparator) + ".")
	if err != nil {
		return ""
	}
	defer file.Close()
	return identityOf(file)
}
