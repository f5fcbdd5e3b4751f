import type { Command } from 'commander';
import type { Session } from '../session.js';

export const addResetOffsets: (program: Command, session: Session) => void = () => undefined;
