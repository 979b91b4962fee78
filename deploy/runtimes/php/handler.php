<?php

declare(strict_types=1);

namespace Fission;

use GuzzleHttp\Psr7\Response;
use GuzzleHttp\Psr7\ServerRequest;
use GuzzleHttp\Psr7\Utils;
use Monolog\Handler\StreamHandler;
use Monolog\Logger;
use Psr\Http\Message\ResponseInterface;

function callHandler(string $function): void
{
    $response = new Response();
    $logger = new Logger('function', [new StreamHandler('php://stderr')]);

    ob_start();
    $result = $function(['request' => ServerRequest::fromGlobals(), 'response' => $response, 'logger' => $logger]);
    $printed = (string) ob_get_clean();

    if ($result instanceof ResponseInterface) {
        $response = $result;
    } elseif (is_array($result) || $result instanceof \JsonSerializable) {
        $json = json_encode($result, JSON_THROW_ON_ERROR | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES);
        $response = new Response(headers: ['Content-Type' => 'application/json'], body: $json);
    } elseif ($result !== null && !$response->getBody()->getSize()) {
        $response = $response->withBody(Utils::streamFor((string) $result));
    }

    if ($response->getBody()->getSize() === 0) {
        $response = $response->withBody(Utils::streamFor($printed));
    } elseif ($printed !== '') {
        file_put_contents('php://stderr', rtrim($printed, "\n") . "\n");
    }
    send($response, $result instanceof ResponseInterface ? $result->getStatusCode() : (http_response_code() ?: 200));
}

function send(ResponseInterface $response, int $status): void
{
    foreach ($response->getHeaders() as $name => $values) {
        foreach ($values as $value) {
            header("$name: $value", false);
        }
    }
    // After the headers, because PHP changes the status when it sees Location.
    header("HTTP/1.1 $status");
    $body = $response->getBody();
    if ($body->isSeekable()) {
        $body->rewind();
    }
    while (!$body->eof()) {
        echo $body->read(65536);
    }
}
