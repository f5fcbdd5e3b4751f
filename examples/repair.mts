// Repairs a stopped store, unless that would lose a message.
// Usage: repair STORE

import { applyRepair, planRepair, RefusalError } from 'mqstore';

try {
  const plan = await planRepair(process.argv[2]!);
  for (const { topic, messages } of plan.givenUp) console.log(`It would give up ${messages} of ${topic}.`);
  const { faults } = await applyRepair(plan);
  console.log(`Recovered ${plan.cost.recovered}. ${faults.length + plan.otherErrors.length} errors are left.`);
} catch (error) {
  if (!(error instanceof RefusalError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 3;
}
