// Keeps the page state that is not in the URL in `sessionStorage`, so that it survives a reload or a server restart.

const getBackupKey = () => `bayescope ${location.pathname}`;

function readBackup() {
  try {
    return JSON.parse(sessionStorage.getItem(getBackupKey())) ?? {};
  } catch {
    return {};
  }
}

// A value of undefined removes its key.
function updateBackup(changes) {
  try {
    sessionStorage.setItem(getBackupKey(), JSON.stringify({ ...readBackup(), ...changes }));
  } catch {
    // Storage is disabled or full. The server still has the state.
  }
}
