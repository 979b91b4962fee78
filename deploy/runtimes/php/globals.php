<?php

// The stock image has the globals $logger and $request. Making them costs time, and loads classes of which a function
// may bring its own version, so only code that needs them gets them.

declare(strict_types=1);

namespace Fission;

use PhpToken;

/**
 * @param list<string> $files
 * @return list<string> The globals' names, without the $.
 */
function neededGlobals(array $files): array
{
    $names = [];
    foreach (array_unique($files) as $file) {
        $source = (string) @file_get_contents($file);
        if (preg_match('/logger|request/', $source)) {
            preg_match_all('/GLOBALS\[\W(logger|request)\W]/', $source, $matches);
            $names = [...$names, ...$matches[1], ...globalsReadFirst($source)];
        }
    }
    return array_values(array_unique($names));
}

/** @return list<string> Those that the source reads before it has set them: outside any function, or through `global`. */
function globalsReadFirst(string $source): array
{
    $tokens = array_values(array_filter(PhpToken::tokenize($source), static fn (PhpToken $token): bool => !$token->isIgnorable()));
    $read = [];
    $set = [];
    // What the present statement sets, which counts only from its end: $a = $a->b() reads first.
    $setting = [];
    $depth = 0;
    // The depth in braces at which the outermost function around the token began.
    $functionDepth = null;
    // Whether the token is in the list of a `global`, or of a top-level closure's `use`.
    $listsGlobals = false;
    foreach ($tokens as $i => $token) {
        if ($token->is(T_FUNCTION)) {
            $functionDepth ??= $depth;
        } elseif ($token->is([T_GLOBAL, T_USE])) {
            $listsGlobals = $token->is(T_GLOBAL) || $functionDepth === $depth;
        } elseif ($token->is([ord('{'), T_CURLY_OPEN, T_DOLLAR_OPEN_CURLY_BRACES])) {
            $depth++;
            $listsGlobals = false;
        } elseif ($token->is([ord('}'), ord(';')])) {
            $depth -= (int) $token->is(ord('}'));
            $functionDepth = $functionDepth === $depth ? null : $functionDepth;
            $listsGlobals = false;
            $set += $setting;
        } elseif ($token->is(['$logger', '$request']) && ($functionDepth === null || $listsGlobals) && !isset($set[$token->text])) {
            if (($tokens[$i + 1] ?? $token)->is('=')) {
                $setting[$token->text] = true;
            } else {
                $read[] = substr($token->text, 1);
            }
        }
    }
    return $read;
}
