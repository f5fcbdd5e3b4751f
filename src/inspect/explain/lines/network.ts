import { say } from '../../../formats/voice.js';
import type { Rules } from '../rule.js';

/** No command of ours helps with these. They are known so that nobody takes them for damage in the store. */
export const NETWORK_RULES: Rules = {
  'name-server-unreachable': {
    lines: `registerBroker Exception | registerBrokerAll Exception | Failed to register current broker to name server
      Registration * name servers | ^Register single topic * exception | fetchNameServerAddr exception
      updateNameServerAddr exception | Failed to fetch nameServer address | Failed to update nameServer address
      ^sendHeartbeat Exception | ^sync BrokerMemberGroup error | syncBrokerMemberGroup from namesrv
      find any broker member from namesrv | ScheduledTask refresh metadata exception
      Query data version from name server * exception | scanAvailableNameSrv`,
    verdict: 'depends',
    meaning: say(
      'A request to a name server failed, or no name server is known.',
      '请求 NameServer 失败，或没有已知的 NameServer。',
    ),
    advice: say(
      'Harmless during a start or a stop. If it goes on, check namesrvAddr: clients of that name server lose their route to this broker.',
      '启停期间没有影响。如果持续出现，请检查 namesrvAddr：使用该 NameServer 的客户端会失去到这个 Broker 的路由。',
    ),
    next: null,
  },
  'no-route': {
    lines: `No route info of this topic | No topic route info in name server | RouteInfoFromNameServer is not exist
      no route info of topic`,
    verdict: 'depends',
    meaning: say(
      'The name server knows no broker for a topic: it was never created, or its broker is not registered.',
      'NameServer 没有某个 Topic 的路由：它从未被创建，或其 Broker 没有注册。',
    ),
    advice: say(
      'If the topic was there before a restart, check that the broker runs and has not lost its table of topics.',
      '如果重启前该 Topic 还在，请确认 Broker 在运行，且没有丢失 Topic 表。',
    ),
  },
  'connection-failed': {
    lines: `RemotingConnectException | RemotingTimeoutException | RemotingSendRequestException
      sendDefaultImpl call timeout | createChannel: connect remote host[*failed
      createChannel: connect remote host[*timeout | ^invokeSync: | ^send a request command to channel`,
    verdict: 'depends',
    meaning: say(
      'A connection could not be made, or a request got no answer in time. A send that timed out may still be stored.',
      '无法建立连接，或请求超时。超时的发送仍可能已写入。',
    ),
    advice: say(
      'Check that the other side runs, and the address that it announces (brokerIP1). That is no fault of the store.',
      '请确认对方在运行，并检查它对外公布的地址（brokerIP1）。这不是存储的问题。',
    ),
    next: null,
  },
  'client-gone': {
    lines: `processRequestWrapper response to | process request over, but response failed | Failed to write response[
      but failed to send response | message by pagecache failed | Fail to transfer messages from page cache
      PIPELINE: IDLE exception | remove not active channel | remove expired channel | Connection reset by peer
      ^Broken pipe | 连接被对方重设 | 远程主机强迫关闭`,
    verdict: 'depends',
    meaning: say(
      'The other side of a connection went away or fell silent, so an answer may not have reached it.',
      '连接的另一端已断开或不再响应，应答可能没有送达。',
    ),
    advice: say(
      'Harmless while clients restart. If it is frequent, look for idle timeouts or probes in the network.',
      '客户端重启期间没有影响。如果频繁出现，请排查网络中的空闲超时或探测。',
    ),
    next: null,
  },
  'not-our-protocol': {
    lines: '^decode exception, | TooLongFrameException',
    verdict: 'depends',
    meaning: say(
      'A connection sent something that is no RocketMQ request, or one above the size limit, and was closed.',
      '某个连接发来的不是 RocketMQ 请求，或超过了大小上限，连接已被关闭。',
    ),
    advice: say(
      'Harmless from a probe or a scanner. Otherwise check the port and the TLS settings of that client.',
      '如果来自探针或扫描器，没有影响。否则请检查该客户端的端口和 TLS 配置。',
    ),
    next: null,
  },
};
