<?php

// Answers the supervisor's load request: checks the code, and says what call.php is to run.

declare(strict_types=1);

namespace Fission;

require __DIR__ . '/common.php';
require __DIR__ . '/entrypoint.php';

final class Load
{
    public static string $file = '';
    public static ?string $function = null;
    /** @var ?array{int, string} */
    public static ?array $answer = null;
}

// Only a shutdown function gets to speak after exit or a compile error.
register_shutdown_function(static function (): void {
    answerInstead(...Load::$answer ?? [500, fatalError() ?? Load::$file . ' exited while it was loading']);
    // The function's own shutdown functions and destructors must not add to the answer.
    ob_start(static fn (): string => '');
});
ob_start();

try {
    [Load::$file, Load::$function] = chooseEntry(...json_decode(file_get_contents('php://input'), true));
    chdir(dirname(Load::$file));
    if (Load::$function === null) {
        // Keeps OPcache's warning from taking the place of the compiler's error.
        set_error_handler(static fn (): bool => true);
        if (!opcache_compile_file(Load::$file)) {
            throw new LoadError(fatalError() ?? Load::$file . ' does not compile');
        }
    } else {
        require Load::$file;
        if (!function_exists(Load::$function) || new \ReflectionFunction(Load::$function)->isInternal()) {
            $defined = implode(', ', declaredFunctions(Load::$file)) ?: 'none';
            throw new LoadError(sprintf('%s has no function "%s"; it defines: %s', Load::$file, Load::$function, $defined));
        }
        if (new \ReflectionFunction(Load::$function)->getNumberOfRequiredParameters() > 1) {
            throw new LoadError(Load::$function . ' takes several parameters; a handler takes ($context) or none');
        }
    }
    Load::$answer = [200, json_encode(['file' => Load::$file, 'function' => Load::$function], JSON_THROW_ON_ERROR)];
} catch (LoadError $error) {
    Load::$answer = [500, $error->getMessage()];
} catch (\Throwable $error) {
    Load::$answer = [500, sprintf('%s: %s in %s on line %d', $error::class, $error->getMessage(), $error->getFile(), $error->getLine())];
}
