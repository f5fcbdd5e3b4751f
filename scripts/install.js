// Lets `npm test` and `npm run demo` work on a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync(new URL('../node_modules/.bin/tsup', import.meta.url))) {
  execSync('npm ci --include=dev --no-audit --no-fund', { cwd: new URL('..', import.meta.url), stdio: 'inherit' });
}
