package account

import "golang.org/x/sys/windows"

// Own returns the account that this process runs as.
func Own() (ID, error) { return processOwner(windows.CurrentProcess()) }

// OfFile returns the owner of a file.
func OfFile(name string) (ID, error) {
	descriptor, err := windows.GetNamedSecurityInfo(name, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return "", err
	}
	owner, _, err := descriptor.Owner()
	if err != nil {
		return "", err
	}
	return ID(owner.String()), nil
}

func processOwner(process windows.Handle) (ID, error) {
	var token windows.Token
	if err := windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token); err != nil {
		return "", err
	}
	defer token.Close()
	user, err := token.GetTokenUser()
	if err != nil {
		return "", err
	}
	return ID(user.User.Sid.String()), nil
}
