"""What is known of earlier formats. Elsewhere, a field's default means what happened before the field existed."""
