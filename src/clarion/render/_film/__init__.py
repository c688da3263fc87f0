"""The film that every renderer draws into, and its tone mapper."""
