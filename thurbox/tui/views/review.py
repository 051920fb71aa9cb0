from thurbox.tui.review.view import ReviewView

__all__ = ["ReviewView"]
