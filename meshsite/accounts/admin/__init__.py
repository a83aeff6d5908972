"""Admin pages for users, groups, invitations, tokens and the audit log."""
