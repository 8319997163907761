"""The one page template and plot style that all reports share."""
