"""The widget that shows a diff, for the Review view and for comparing attempts."""
