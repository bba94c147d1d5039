"""Still and moving pictures of screens: SVG, PNG and GIF."""
