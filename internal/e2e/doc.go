// Package e2e tests the real programs together, as their users run them. It has
// nothing but tests.
package e2e
