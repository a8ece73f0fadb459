"""The browser's player, and the server-side session that sends it frames."""
