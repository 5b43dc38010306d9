"""One style, and the plots that the pages share."""
