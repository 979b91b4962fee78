<?php

declare(strict_types=1);

namespace Fission;

// A function's own Composer autoloader puts itself first, so its versions of the libraries win.
spl_autoload_register(static function (string $class): void {
    $file = stream_resolve_include_path(strtr($class, '\\', '/') . '.php');
    if ($file !== false && preg_match('/^(GuzzleHttp|Monolog|Psr)\\\\/', $class)) {
        require $file;
    }
});

/** The error that is ending this request, as PHP words it. */
function fatalError(): ?string
{
    $error = error_get_last();
    $fatal = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_RECOVERABLE_ERROR;
    return $error && $error['type'] & $fatal ? "$error[message] in $error[file] on line $error[line]" : null;
}

/** Drops the output and headers that are not yet sent, and answers with a text. */
function answerInstead(int $status, string $text): void
{
    while (ob_get_level() > 0 && ob_end_clean()) {
    }
    header_remove();
    header("HTTP/1.1 $status");
    header('Content-Type: text/plain');
    echo $text;
}
