// Merges `data` into the backup.

export default function ({ data }) {
  if (!window.bayescopeIsReloading) updateBackup(data);
}
