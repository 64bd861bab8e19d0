"""How far scores would move on another sample."""
