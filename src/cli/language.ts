// Sets the voice of this process as it loads, before any module with a sentence does.

import { voice } from '../formats/voice.js';
import { languageOf } from './choose-language.js';

voice.language = languageOf(process.argv.slice(2), process.env);
voice.namesFlags = true;
