"""The embedded terminal."""
