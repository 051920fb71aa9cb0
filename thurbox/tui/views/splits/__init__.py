"""Several panes at once: which windows share the screen, and the widget that shows them."""
