<?php

// Checks a script as far as that can be done without running it.

declare(strict_types=1);

namespace Fission;

use PhpToken;

/**
 * Compiles a script, and the files that it requires before it does anything else.
 *
 * @param array<string, true> $seen
 */
function compileScript(string $file, array &$seen = []): void
{
    $seen[$file] = true;
    if (!opcache_compile_file($file)) {
        throw new LoadError(Load::failure('does not compile'));
    }
    foreach (leadingRequires($file) as $line => $name) {
        $required = stream_resolve_include_path($name) ?: realpath(dirname($file) . "/$name");
        // A library may change the include path or the working directory, and so where the next name leads.
        if ($required === false && (count($seen) === 1 || str_starts_with($name, '/'))) {
            throw new LoadError("$file:$line: the required file '$name' does not exist");
        }
        // The image's libraries are left out: the runtime may have loaded them already.
        if ($required !== false && !isset($seen[$required]) && str_starts_with($required, Load::$order['root'] . '/')) {
            compileScript($required, $seen);
        }
    }
}

/**
 * Reads a file up to its first statement other than a declare, a namespace, a use, or a require of a fixed path.
 *
 * @return iterable<int, string> Each path, by its line.
 */
function leadingRequires(string $file): iterable
{
    $statement = [];
    foreach (tokensOf($file) as $token) {
        if (!$token->is(';')) {
            $statement[] = $token;
            continue;
        }
        $first = array_shift($statement) ?? $token;
        $argument = implode(array_map(static fn (PhpToken $part): string => $part->text, $statement));
        $statement = [];
        if ($first->is([T_REQUIRE, T_REQUIRE_ONCE]) && preg_match('~^\(?(__DIR__\.)?([\'"])([-\w./ ]+)\2\)?$~', $argument, $match)) {
            yield $first->line => ($match[1] === '' ? '' : dirname($file)) . $match[3];
        } elseif (!$first->is([T_DECLARE, T_NAMESPACE, T_USE])) {
            return;
        }
    }
}
